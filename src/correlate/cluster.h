/* Sorts records into JVMs. */
#pragma once

#include "model/record.h"
#include "util/map.h"

struct jvm_files {
    record_list records; /* empty once they have moved to another */
    size_t index;
};
typedef LIST(struct jvm_files *) jvm_list;

/* Starts with the arena set, and the rest zero. */
struct correlator {
    struct arena *arena;
    jvm_list jvms; /* in the order of their first records */
    struct map bucket_by_key;
    LIST(jvm_list) buckets;
};

void correlator_deinit(struct correlator *correlator);

/* Call it once, with the records of every log, javacore and Snap file. */
void cluster_records(struct correlator *correlator, const record_list *records);

/* The JVMs that a core's record belongs with. Weak matches count only if it is its directory's only core. */
jvm_list find_matching_jvms(const struct correlator *correlator, const struct record *record, bool is_only_core,
                            struct arena *arena);

/* Equal for files in one directory, which may be inside an archive. */
uint64_t hash_directory(const char *path);
