/* A Snap file, whose records are those of a core too. Its service level doubles as a template for every entry. */
#include "extract/trace_events.h"
#include "trace/merge.h"
#include "trace/print.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    struct diagnostics diagnostics = {.arena = &arena};
    struct error error;
    struct trace trace;
    if (!trace_from_snap(&trace, bytes, size, &diagnostics, &error))
        return 0;
    const trace_template template = trace_parse_template(trace.service_level ?: "%s", trace.pointer_size, &arena);
    SCOPED(text_buffer_deinit) struct text_buffer message = {0};
    SCOPED(trace_merger_deinit) struct trace_merger merger;
    trace_merger_init(&merger, &trace, (struct j9t_number){0});
    for (struct trace_entry entry; trace_merger_next(&merger, &entry); message.length = 0)
        trace_fill_template(&trace, &entry, &template, true, &message);
    SCOPED(trace_formatter_deinit) struct trace_formatter formatter;
    trace_formatter_init(&formatter, &trace, nullptr, (archived_file_list){0}, true);
    FILE *sink = fopen("/dev/null", "w");
    if (!sink)
        abort();
    trace_print_text(sink, &formatter, (struct j9t_number){0});
    json_auto_t *result = json_object();
    trace_print_json(sink, &formatter, result);
    fclose(sink);
    struct j9t_incident incident = {0};
    (void)incident_from_snap(bytes, size, &(struct dump_options){0}, &arena, &incident, &error);
    return 0;
}
