/* A console log or a javacore, through joining to JSON. */
#include "correlate/cluster.h"
#include "correlate/merge.h"
#include "model/derived_fields.h"
#include "model/incident_json.h"
#include "support/text_source.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const record_list records = read_text(&arena, (const char *)bytes, size);
    SCOPED(correlator_deinit) struct correlator correlator = {.arena = &arena};
    cluster_records(&correlator, &records);
    FOR_EACH(jvm, correlator.jvms) {
        if (!(*jvm)->records.count)
            continue;
        const failure_group_list groups = split_failures(&(*jvm)->records, &arena);
        FOR_EACH(group, groups) {
            struct j9t_incident incident;
            merge_records(group, &(*jvm)->records, &arena, &incident);
            incident_derive(&incident, &arena);
            json_decref(incident_to_json(&incident));
        }
    }
    return 0;
}
