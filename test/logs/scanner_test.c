#include "support/suite.h"
#include "support/text_source.h"

enum { FIRST_READ = 32 * 1024, SECOND_READ = FIRST_READ + 128 * 1024, LINE = 50 };

static void slide_failure_across(size_t edge)
{
    static const char failure[] =
        "\nfree(): invalid pointer\r\nJVMDUMP039I Processing dump event \"abort\", detail \"\"";
    char *log = xcalloc(SECOND_READ + sizeof failure, 1);
    for (size_t offset = edge - min_u64(edge, sizeof failure); offset <= edge; offset++) {
        for (size_t i = 0; i < offset; i++)
            log[i] = i % LINE == LINE - 1 ? '\n' : 'x';
        memcpy(log + offset, failure, sizeof failure);
        SCOPED(arena_deinit) struct arena arena = {0};
        const record_list records = read_text(&arena, log, offset + strlen(failure));
        ck_assert_uint_eq(records.count, 1);
        ck_assert_pstr_eq(records.items[0]->incident.failure.abort_message, "free(): invalid pointer");
        ck_assert_uint_eq(records.items[0]->incident.sources.items[0].line.value, offset / LINE + 3);
    }
    free(log);
}

START_TEST(a_failure_is_found_wherever_it_lies)
{
    slide_failure_across(LINE);
    slide_failure_across(FIRST_READ);
    slide_failure_across(SECOND_READ);
}
END_TEST

SUITE("scanner", a_failure_is_found_wherever_it_lies)
