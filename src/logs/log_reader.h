/* Reads console logs and javacores, in any mix, into records. */
#pragma once

#include "logs/javacore.h"
#include "logs/prefilter.h"
#include "util/encoding.h"
#include "util/error.h"

constexpr size_t MAX_RECORDS_PER_LOG = 20000;

/* One serves many files. */
struct log_reader {
    struct arena *arena; /* for the records */
    bool include_sensitive;
    bool lists_classes; /* of javacores; set it before the first file */
    struct regex_matcher matcher;
    struct javacore_cache javacore_cache;
    struct prefilter prefilter;
};

void log_reader_init(struct log_reader *reader, struct arena *arena, bool include_sensitive);
void log_reader_deinit(struct log_reader *reader);

struct log_result {
    record_list records; /* in the order of the file */
    bool has_jvm_text;   /* even if no failure */
    bool is_over_limit;  /* the rest of the file was not read */
    bool has_own_report;
    struct error error; /* if a part with JVM text could not be decoded; otherwise ERROR_NONE */
};

/* `path` goes into the records as it is. */
struct log_result read_log(struct log_reader *reader, struct byte_source *source, const char *path);
