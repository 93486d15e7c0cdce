#include "support/suite.h"
#include "util/json_internal.h"
#include "util/macros.h"

#include <string.h>

START_TEST(parses_like_jansson)
{
    static const char *const documents[] = {
        "{}",
        "[[], {}, null, true, false]\n",
        "[0, -1, 9223372036854775807, -9223372036854775808, 1.0, -2.5e-3, 1e20]",
        "{\"\": 1, \"a\\tb\": \"\\\"\\u001f\\u00e9\\ud83d\\ude00\", \"a longer key\": {\"inner\": [\"\xc3\xa9\", "
        "\"\"]}}",
    };
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        json_auto_t *expected = json_loads(documents[i], 0, nullptr);
        json_auto_t *actual = json_parse_internal(documents[i], strlen(documents[i]));
        ck_assert_msg(json_equal(actual, expected), "%s", documents[i]);
    }
}
END_TEST

START_TEST(rejects_invalid_json)
{
    static const char *const documents[] = {"", "{\"a\": [1,", "{} {}", "[1e999]", "{\"a\"}"};
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        ck_assert_ptr_null(json_parse_internal(documents[i], strlen(documents[i])));
    char nested[2 * 3000];
    memset(nested, '[', sizeof nested / 2);
    memset(nested + sizeof nested / 2, ']', sizeof nested / 2);
    ck_assert_ptr_null(json_parse_internal(nested, sizeof nested));
}
END_TEST

SUITE("internal JSON", parses_like_jansson, rejects_invalid_json)
