/* Javacores and `top -H` output in one text, through the series, the hang signatures and every renderer of threads. */
#include "logs/top.h"
#include "model/incident_json.h"
#include "model/thread_json.h"
#include "model/thread_series.h"
#include "render/figures.h"
#include "render/threads.h"
#include "signatures/catalogue.h"
#include "support/text_source.h"
#include "util/memory_stream.h"

#include <j9triage/hangs.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Every blocked thread is in the one chain that counts it, and following its owners ends at that chain's root. */
static void check_chains(const struct j9t_thread_dump *dump)
{
    size_t chained_count = 0;
    FOR_EACH(thread, dump->threads)
        chained_count += (*thread)->chain != nullptr;
    FOR_EACH(chain, dump->chains) {
        chained_count -= (*chain)->threads.count;
        FOR_EACH(thread, (*chain)->threads)
            if ((*thread)->chain != *chain ||
                ((*thread)->owner != (*chain)->root && (!(*thread)->owner || (*thread)->owner->chain != *chain)))
                abort();
    }
    if (chained_count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct catalogue *catalogue;
    struct error error;
    catalogue = catalogue ?: catalogue_create((j9t_texts){}, (j9t_texts){}, &error);
    SCOPED(arena_deinit) struct arena arena = {};
    record_list records = read_text(&arena, (const char *)bytes, size);
    struct record top = {};
    if (parse_top_output((const char *)bytes, size, &arena, &top, &error) && records.count &&
        is_top_of_javacore(&top, records.items[0]))
        PUSH(&arena, records, &top);
    struct j9t_incident incident = {};
    merge_thread_dumps(&incident, &records, &arena);
    if (!incident.thread_dumps.count)
        return 0;
    FOR_EACH(dump, incident.thread_dumps)
        check_chains(*dump);
    evaluate_signatures(catalogue, &incident, nullptr, nullptr, &arena);
    json_auto_t *result = incident_to_json(&incident);
    json_object_set(result, "summary", json_object_get(result, "threads"));
    json_object_set_new(result, "threads", threads_to_json(j9t_get_last_dump(&incident)));
    SCOPED(memory_stream_deinit) struct memory_stream output;
    memory_stream_init(&output);
    render_threads(output.stream, result);
    print_thread_figures(output.stream, json_object_get(result, "summary"));
    return 0;
}
