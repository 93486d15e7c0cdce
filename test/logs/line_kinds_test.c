#include "logs/assertion_lines.h"
#include "logs/backtraces.h"
#include "logs/banners.h"
#include "logs/dump_messages.h"
#include "logs/error_messages.h"
#include "logs/exceptions.h"
#include "logs/process_failures.h"
#include "logs/signal_block.h"
#include "logs/system_reports.h"
#include "support/suite.h"

/* An invalid pattern matches nothing, and so would a line kind without a key. */
START_TEST(every_line_kind_can_match)
{
    const struct line_kind *const tables[] = {assertion_line_kinds, backtrace_line_kinds, banner_line_kinds,
                                              dump_line_kinds,      error_line_kinds,     exception_line_kinds,
                                              process_line_kinds,   signal_line_kinds,    system_line_kinds};
    SCOPED(regex_matcher_deinit) struct regex_matcher matcher = {};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct line_kind *kind = tables[i]; kind->pattern; kind++) {
            struct error error;
            ck_assert_msg(regex_compile(&matcher, kind->pattern, &error), "%s: %s", kind->pattern, error.message);
            ck_assert_msg(kind->keys || kind->context_key, "%s has no key", kind->pattern);
        }
    }
}
END_TEST

SUITE("line_kinds", every_line_kind_can_match)
