/* known-issues-time LOG [INDEX]: prints the CPU seconds that a new process spends on loading the index and matching. */
#include "known_issues/match.h"
#include "logs/log_reader.h"
#include "model/derived_fields.h"
#include "util/file_source.h"

#include <time.h>

static double get_cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    SCOPED(arena_deinit) struct arena arena = {};
    struct error error;
    struct file_source log;
    if (argc < 2 || !file_source_open(&log, argv[1], &error))
        return EXIT_FAILURE;
    struct log_reader *reader = ARENA_NEW(&arena, struct log_reader, 1);
    log_reader_init(reader, &arena, false);
    const record_list records = read_log(reader, &log.source, argv[1]).records;
    log_reader_deinit(reader);
    if (!file_source_close(&log, &error) || !records.count)
        return EXIT_FAILURE;
    struct j9t_incident *incident = &records.items[0]->incident;
    incident_derive(incident, &arena);

    const double start = get_cpu_seconds();
    struct issue_index index = {.arena = &arena};
    add_built_in_issues(&index);
    const bool is_loaded = argc == 2 || add_index_file(&index, argv[2], &error);
    match_known_issues(&index, incident, records.items[0]->time, &arena);
    issue_index_deinit(&index);
    printf("%.6f\n", get_cpu_seconds() - start);
    return is_loaded ? EXIT_SUCCESS : EXIT_FAILURE;
}
