/* Parses javacores line by line. Each line starts with a tag, so any fragment of one can be read. */
#pragma once

#include "logs/captures.h"
#include "model/crash_values.h"
#include "util/map.h"

/* Lasts for all the files of one log reader. Starts as {}. */
struct javacore_cache {
    struct map tags;                       /* by the hash of the name */
    struct map java_frames, native_frames; /* by the hash of the line */
    struct map java_stacks, native_stacks; /* by the hash of all their lines */
};

void javacore_cache_deinit(struct javacore_cache *cache);

/* The caller sets the members above `record`. */
struct javacore {
    struct regex_matcher *matcher;
    struct arena *arena;
    struct javacore_cache *cache;
    bool include_sensitive;
    bool lists_classes;    /* whether to fill `record->classes` */
    struct record *record; /* nullptr outside a javacore */
    struct javacore_state {
        bool has_title, has_start, has_end;
        crash_values values;
        struct j9t_number local_ms, utc_ms, monotonic_ns, start_monotonic_ns;
        struct javacore_threads *threads;
        struct listed_loader loader; /* whose classes follow */
        struct j9t_native_memory *memory;
        bool is_in_code_cache; /* whose segments follow */
    } state;
};

/* `text` is the rest of the line, without leading blanks. */
typedef void javacore_line_parser(struct javacore *javacore, const char *text);

struct javacore_tag {
    const char *name;
    javacore_line_parser *parse;
};

/* The parser of some sections. To add one, define it in a file of its own and list it in javacore.c. */
struct javacore_part {
    const struct javacore_tag *tags;           /* ends with {}; a tag belongs to one part */
    javacore_line_parser *start_section;       /* gets every 0SECTION line; may be nullptr */
    void (*finish)(struct javacore *javacore); /* may be nullptr */
};

/* Whether a line with this tag starts a javacore, given the one that is being read. */
bool starts_javacore(const struct javacore *javacore, const char *tagged);
/* `tagged` is the line from its tag on. */
void javacore_read_line(struct javacore *javacore, const char *tagged);
/*
 * Reads the whole lines from `line` on that start with a tag and need no decoding, without copying them, and adds their
 * number to `*line_number`. Returns the start of the first other line. `javacore->record` must be set.
 */
char *javacore_read_plain_lines(struct javacore *javacore, char *line, char *end, uint64_t *line_number);
/* Completes `javacore->record` and detaches it. Returns false if there is none. */
bool javacore_finish(struct javacore *javacore);

/* Returns the text after the first colon of `text`, without leading blanks. */
const char *skip_label(const char *text);
/* Parses the number that follows `label` in `text`, in base 10 or 16. */
struct j9t_number parse_labeled_number(const char *text, const char *label, int base);
