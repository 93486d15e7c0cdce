#include "correlate/top_records.h"

#include "correlate/cluster.h"
#include "correlate/match.h"
#include "model/thread_series.h"

bool attach_top_record(record_list *records, const struct record *top, struct arena *arena)
{
    const uint64_t directory = hash_directory(get_source_path(top));
    const size_t record_count = records->count;
    SCOPED(map_deinit) struct map attached_pids = {};
    /* Containers repeat thread ids, so the javacores beside it come first. */
    for (int pass = 0; pass < 2 && records->count == record_count; pass++) {
        for (size_t i = 0; i < record_count; i++) {
            struct record *javacore = records->items[i];
            const uint64_t pid = javacore->incident.vm.pid.value;
            if ((hash_directory(get_source_path(javacore)) == directory) != (pass == 0) ||
                map_find(&attached_pids, pid) || !is_top_of_javacore(top, javacore))
                continue;
            map_add(&attached_pids, pid);
            struct record *copy = ARENA_NEW(arena, struct record, 1);
            *copy = *top;
            copy->first_of_jvm = javacore;
            copy->order = records->count;
            PUSH(arena, *records, copy);
        }
    }
    return records->count > record_count;
}
