#include "support/suite.h"
#include "util/text.h"

#include <string.h>

START_TEST(modified_utf8_becomes_utf8)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const char java[] = "a\xed\xa0\xbd\xed\xba\x80\xc0\x80\xff\xe5\xb7\xa5\xe5";
    ck_assert_str_eq(convert_to_utf8(&arena, java, strlen(java)), "a🚀\ufffd\ufffd工\ufffd");
}
END_TEST

START_TEST(utf16_pairs_are_joined)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const uint16_t units[] = {0xe9, 0xd83d, 0xde80, 0xd83d};
    ck_assert_str_eq(utf16_to_utf8(&arena, units, COUNT_OF(units)), "é🚀\ufffd");
}
END_TEST

START_TEST(control_characters_do_not_reach_a_terminal)
{
    char printed[64] = {0};
    FILE *out = fmemopen(printed, sizeof printed, "w");
    print_escaped(out, "a\x1b[31m\n\xc2\x9b工 a::b ##[x]");
    fclose(out);
    ck_assert_str_eq(printed, "a\\x1b[31m\\x0a\\x9b工 a::b \\x23#[x]");
}
END_TEST

SUITE("text", modified_utf8_becomes_utf8, utf16_pairs_are_joined, control_characters_do_not_reach_a_terminal)
