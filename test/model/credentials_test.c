#include "model/credentials.h"
#include "support/suite.h"
#include "util/json.h"

#include <string.h>

START_TEST(credentials_are_masked)
{
    static const char *const cases[][2] = {
        {"OkHttp https://bob:pw@api.example.com/v1?token=t", "OkHttp https://***@api.example.com/v1?***"},
        {"\"amqp://bob:p/w@x@mq:5672/vhost\" waits", "\"amqp://***@mq:5672/vhost\" waits"},
        {"https://bob:pw", "https://bob:***"},
        {"https://bob:p?w@host/", "https://***"},
        {"https://host/?mail=a@b/key", "https://***"},
        {"jdbc:sqlserver://db:1433;user=a;pw=b, idle", "jdbc:sqlserver://db:1433;***, idle"},
        {"mongodb://a:27017,b:27017/shop?authSource=x", "mongodb://a:27017,b:27017/shop?***"},
        {"https://hooks.example/services/T1/a1b2c3d4e5f6g7h8i9j0k1l2", "https://hooks.example/services/T1/***"},
        {"https://api.example/bot12:key/send", "https://api.example/***"},
        {"https://app.example/#access_token=1", "https://app.example/#***"},
        {"jar:https://u:pw@repo/a.jar!/lib/b.jar", "jar:https://***@repo/a.jar!/lib/b.jar"},
        {"file:/srv/a.jar?sig=1", "file:/srv/a.jar?***"},
        {"jdbc:oracle:thin:scott/tiger@//db:1521/x", "jdbc:oracle:thin:scott/***@//db:1521/x"},
        {"sftp bob:pw@files.example.com", "sftp bob:***@files.example.com"},
        {"login user=bob Password=pw (retry)", "login user=bob Password=*** (retry)"},
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_str_eq(mask_credentials(&arena, cases[i][0]), cases[i][1]);
        ck_assert_str_eq(mask_credentials(&arena, cases[i][1]), cases[i][1]);
    }
}
END_TEST

START_TEST(text_without_credentials_is_unchanged)
{
    static const char *const cases[] = {
        "See https://github.com/eclipse-openj9/openj9/issues/11312.",
        "https://eclipse.dev/openj9/docs/xdump/#dump-events",
        "https://bugs.example/show_bug.cgi?id=123",
        "http://[::1]:8080/health",
        "java/lang/Object@0xfff2a310",
        "class:demo/Lock@0x10",
        "file:///home/bob@corp.example/.m2/0a1b2c3d4e5f6a7b8c9d0e1f2a3b/a.jar",
        "C:\\Users\\bob@corp.example\\a.dll",
        "(token==NULL)",
        "RMI TCP Connection(2)-10.0.0.1",
        "memcpy@GLIBC_2.14",
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(mask_credentials(&arena, cases[i]), cases[i]);
}
END_TEST

/* A renderer or the kernel may cut a name anywhere. */
START_TEST(no_truncation_reveals_a_password)
{
    static const char name[] = "pool https://bob:SECRET@host:8443/path?key=SECRET";
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t length = 0; length < sizeof name; length++)
        ck_assert_ptr_null(strchr(mask_credentials(&arena, arena_strndup(&arena, name, length)), 'S'));
}
END_TEST

START_TEST(json_strings_are_masked_at_every_depth)
{
    json_auto_t *value = json_pack("{s[{ss}]ss}", "threads", "name", "ftp://a:b@c", "url", "https://bugs.example/?q=1");
    mask_json_credentials(value);
    ck_assert_str_eq(json_get_string(json_array_get(json_get_path(value, "threads"), 0), "name"), "ftp://***@c");
    ck_assert_str_eq(json_get_string(value, "url"), "https://bugs.example/?q=1");
}
END_TEST

SUITE("credentials", credentials_are_masked, text_without_credentials_is_unchanged, no_truncation_reveals_a_password,
      json_strings_are_masked_at_every_depth)
