/* What a report says about an incident, in words but in no format yet. Every string is untrusted text. */
#pragma once

#include "model/report_json.h"
#include "util/arena.h"

enum tone { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_BAD, TONE_GOOD, TONE_LINK };

struct line {
    const char *text;
    enum tone tone;
};
typedef LIST(struct line) line_list;

enum block_kind {
    BLOCK_PROSE,   /* each line is a paragraph */
    BLOCK_ITEMS,   /* a list */
    BLOCK_STEPS,   /* a list, with commands in backticks */
    BLOCK_LISTING, /* columns, never wrapped */
};

struct block {
    const char *title;
    line_list lines;
    enum block_kind kind;
    bool is_minor; /* folded away, where the format can */
};
typedef LIST(struct block) block_list;

/* Adds a line unless `text` is nullptr. */
void add_line(struct arena *arena, line_list *lines, enum tone tone, const char *text);
/* Adds a line for each string in a JSON array. */
void add_texts(struct arena *arena, line_list *lines, const json_t *texts);
/* Adds the block unless it is empty. */
void add_block(struct arena *arena, block_list *blocks, struct block block);

/* No failure, no finding and no corruption. */
bool is_healthy_incident(const json_t *incident);
/* One line, fit for the title of a bug report. */
const char *format_incident_title(struct arena *arena, const json_t *incident);
/* "path" or "path:line". */
const char *format_source_label(struct arena *arena, const json_t *source);
/* That of its first source. */
const char *format_incident_label(struct arena *arena, const json_t *incident);
/* "3 incidents in 2 groups: 1 new, 1 known" */
const char *format_report_summary(struct arena *arena, const json_t *report);
/* "new" or "known"; empty without a baseline, or where nothing failed. */
const char *get_group_status_label(const json_t *report, const json_t *group);
/* The id of the group's cause, or a word for having none. */
const char *get_group_cause_label(const json_t *report, const json_t *group);

/* What failed, where, why and what to do. `group` may be nullptr. */
block_list build_verdict_blocks(struct arena *arena, const json_t *incident, const json_t *group);
/* The evidence, the stacks and all the rest. */
block_list build_detail_blocks(struct arena *arena, const json_t *incident);
/* The incidents of a group of several, but no more than `max_count`. */
struct block build_members_block(struct arena *arena, const json_t *report, const json_t *group, size_t max_count);
struct block build_failed_inputs_block(struct arena *arena, const json_t *report);

/* "demo/Shop.tax(Shop.java:66)" */
const char *format_java_frame(struct arena *arena, const json_t *frame);
/* "decode+0x9 (libcodec.so+0x11b9)" */
const char *format_native_frame(struct arena *arena, const json_t *frame);
line_list build_java_stack_lines(struct arena *arena, const json_t *stack);
line_list build_native_stack_lines(struct arena *arena, const json_t *stack);
