/* The text of `threads` and `classes`, and the part of a report that comes from its thread summary. */
#pragma once

#include "render/document.h"
#include "render/format.h"

/* The counts in an item of the summary's `dumps`, with their labels. */
constexpr size_t THREAD_CATEGORY_COUNT = 5;
extern const struct phrase thread_categories[THREAD_CATEGORY_COUNT];

void render_threads(FILE *out, const json_t *result);
void render_classes(FILE *out, const json_t *result);

/* One line for each step of a deadlock. */
line_list build_deadlock_lines(struct arena *arena, const json_t *steps);

/* For the verdict: the numbers of threads by activity, and the largest groups that are not idle. */
line_list build_thread_overview_lines(struct arena *arena, const json_t *summary);
/* Appends the stacks of those groups. */
void add_stack_group_blocks(struct arena *arena, block_list *blocks, const json_t *summary);
/* Appends the blocking tree and the comparison of a series. */
void add_thread_summary_blocks(struct arena *arena, block_list *blocks, const json_t *summary);

/* "waiting for a lock", for the member `activity` of `object`. */
const char *describe_activity(const json_t *object);
/* One line for a node of `blocking_tree`. */
const char *describe_blocking_node(struct arena *arena, const json_t *node);
/* "+30 s", for an item of `dumps`. */
const char *format_elapsed_time(struct arena *arena, const json_t *dump);
