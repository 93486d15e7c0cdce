/* What one file says of one failure, with the keys that link it to the same JVM's other files. */
#pragma once

#include "model/class_listing.h"
#include "model/dump_name.h"
#include "util/arena.h"
#include "util/file.h"

#include <j9triage/incident.h>

struct recorded_thread {
    struct j9t_thread thread;
    j9t_java_stack java_stack;
    j9t_native_stack native_stack;
    bool java_stack_is_stale;
};

/* One thread's row in one screen of `top -H`. */
struct cpu_sample {
    uint64_t tid;
    uint32_t second_of_day, permille;
    char command[16];
};

struct record {
    struct j9t_incident incident; /* with one source */
    struct record *first_of_jvm;  /* among its file's records, where the file itself shows that; or nullptr */
    LIST(struct dump_stamp) stamps;
    local_seconds time;
    struct j9t_number local_start_ms;
    struct j9t_number dumped_pid; /* of a core: the JVM's forked child, or a thread of the JVM if the kernel wrote it */
    LIST(struct recorded_thread) failing_threads; /* a javacore's others, which failed at the same moment */
    LIST(struct cpu_sample) cpu_samples;
    loaded_classes classes;       /* of a javacore, if the reader was asked for them */
    const struct gc_log *gc_log;  /* of a verbose GC log */
    struct mapped_file piped_phd; /* of a PHD file that cannot be opened again */
    /* Set during correlation: */
    size_t order;
    struct jvm_files *jvm;
    bool is_named; /* its file was named by the user */
};

typedef LIST(struct record *) record_list;

static inline uint64_t distance_u64(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* For a binary dump, whose own name is the only place to find its stamp. The path is not copied. */
void record_source(struct record *record, struct arena *arena, const char *path, enum j9t_source_kind kind);
