#include "fingerprint/baseline.h"

#include "model/report_reader.h"

struct baseline_reader {
    struct incident_visitor visitor;
    struct normalizer normalizer;
    struct fingerprint_index *baseline;
};

static void add_incident(struct incident_visitor *visitor, const struct j9t_incident *incident)
{
    struct baseline_reader *reader = (struct baseline_reader *)visitor;
    SCOPED(arena_deinit) struct arena scratch = {};
    reader->normalizer.arena = &scratch;
    const struct fingerprint fingerprint = compute_fingerprint(&reader->normalizer, incident);
    fingerprint_index_add(reader->baseline, &fingerprint, 0);
    reader->normalizer.arena = nullptr;
}

bool read_baseline(struct fingerprint_index *baseline, const char *path, struct error *error)
{
    struct baseline_reader reader = {.visitor = {add_incident}, .baseline = baseline};
    const bool is_read = stream_saved_report(path, &reader.visitor, error);
    normalizer_deinit(&reader.normalizer);
    return is_read;
}
