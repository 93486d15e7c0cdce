#include "support/suite.h"
#include "util/regex.h"

START_TEST(groups_belong_to_the_last_successful_match)
{
    static const char pattern[] = "(?<key>\\w+)=(x)?(?<value>\\d*)";
    SCOPED(regex_matcher_deinit) struct regex_matcher matcher = {};
    SCOPED(arena_deinit) struct arena arena = {};
    /* Enough uses for the pattern to be compiled to machine code. */
    for (int i = 0; i < 300; i++) {
        ck_assert(regex_match(&matcher, pattern, " size=12"));
        ck_assert(!regex_match(&matcher, "(a)(b)(c)(d)(e)", "none"));
        ck_assert_str_eq(regex_copy_group(&matcher, regex_get_named_group(&matcher, pattern, 1).group, &arena), "12");
        ck_assert(!regex_is_group_set(&matcher, 2) && !regex_is_group_set(&matcher, 5));
    }
    ck_assert_ptr_null(matcher.failed_pattern);
}
END_TEST

START_TEST(replacement_may_be_longer_than_the_subject)
{
    SCOPED(regex_matcher_deinit) struct regex_matcher matcher = {};
    SCOPED(arena_deinit) struct arena arena = {};
    ck_assert_str_eq(regex_replace_all(&matcher, "(\\d)", "1a2", "<$1$1>", &arena), "<11>a<22>");
    ck_assert_str_eq(regex_replace_all(&matcher, "\\d", "1a2", "", &arena), "a");
}
END_TEST

START_TEST(invalid_pattern_matches_nothing_and_is_recorded)
{
    static const char pattern[] = "a(";
    SCOPED(regex_matcher_deinit) struct regex_matcher matcher = {};
    SCOPED(arena_deinit) struct arena arena = {};
    struct error error;
    ck_assert(!regex_compile(&matcher, pattern, &error));
    ck_assert_int_eq(error.code, ERROR_INVALID_ARGUMENT);
    ck_assert(!regex_match(&matcher, pattern, "a("));
    ck_assert_ptr_eq(matcher.failed_pattern, pattern);
    ck_assert_str_eq(regex_replace_all(&matcher, pattern, "a(", "", &arena), "a(");
}
END_TEST

SUITE("regex", groups_belong_to_the_last_successful_match, replacement_may_be_longer_than_the_subject,
      invalid_pattern_matches_nothing_and_is_recorded)
