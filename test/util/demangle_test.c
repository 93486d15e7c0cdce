#include "support/suite.h"
#include "util/demangle.h"

START_TEST(only_cxx_names_are_changed)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    ck_assert_str_eq(demangle_symbol(&arena, "_ZN2TR4trapEv"), "TR::trap()");
    ck_assert_str_eq(demangle_symbol(&arena, "i"), "i"); /* as a type, that is "int" */
    ck_assert_str_eq(demangle_symbol(&arena, "_ZN2TR4tr"), "_ZN2TR4tr");
    ck_assert_ptr_null(demangle_symbol(&arena, nullptr));
}
END_TEST

START_TEST(many_back_references_are_expanded)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const char *symbol = "_Z1f1A", *expected = "f(A";
    for (int i = 0; i < 40; i++) {
        symbol = arena_printf(&arena, "%sS_", symbol);
        expected = arena_printf(&arena, "%s, A", expected);
    }
    ck_assert_str_eq(demangle_symbol(&arena, symbol), arena_printf(&arena, "%s)", expected));
}
END_TEST

START_TEST(exponential_expansion_is_rejected)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const char *name = "_Z1f1AIiiE";
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        name = arena_printf(&arena, "%sS_IS%c_S%c_E", name, *digit, *digit);
    ck_assert_str_eq(demangle_symbol(&arena, name), name);
}
END_TEST

SUITE("demangle", only_cxx_names_are_changed, many_back_references_are_expanded, exponential_expansion_is_rejected)
