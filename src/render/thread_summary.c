#include "render/threads.h"

#include "model/thread_json.h"
#include "render/format.h"
#include "util/text.h"

#include <inttypes.h>

static constexpr size_t MAX_OVERVIEW_GROUP_COUNT = 3;
static constexpr size_t MAX_STACK_GROUP_COUNT = 3;
static constexpr size_t MAX_HISTORY_COUNT = 12;
static constexpr uint64_t MAX_INDENT_DEPTH = 20;

const struct phrase thread_categories[THREAD_CATEGORY_COUNT] = {
    {"running", "running"}, {"io", "in I/O"}, {"blocked", "blocked"}, {"waiting", "waiting"}, {"idle", "idle"},
};

const char *describe_activity(const json_t *object)
{
    uint32_t activity = activity_mapping.name_count - 1;
    while (activity && !json_string_equals(object, "activity", activity_mapping.names[activity]))
        activity--;
    return j9t_describe_activity(activity);
}

line_list build_deadlock_lines(struct arena *arena, const json_t *steps)
{
    static const struct phrase relations[] = {
        {"class-initialization", ", initialized by \""}, {"join", ", which is \""}, {"task", ", run by \""}, {}};
    line_list lines = {};
    JSON_EACH(step, steps) {
        const json_t *next = json_array_get(steps, step_index + 1) ?: json_array_get(steps, 0);
        const char *how = json_get_string(step, "how");
        const char *text = arena_printf(arena, "\"%s\" waits for %s", json_get_string_or(step, "thread", "?"),
                                        json_get_string_or(step, "lock", "a lock"));
        text = append_if_present(arena, text, " (", how, ")");
        add_line(arena, &lines, TONE_PLAIN,
                 append_if_present(arena, text, find_phrase(relations, how) ?: ", held by \"",
                                   json_get_string(next, "thread"), "\""));
    }
    return lines;
}

static const char *describe_counts(struct arena *arena, const json_t *dump)
{
    const char *list = nullptr;
    for (size_t i = 0; i < THREAD_CATEGORY_COUNT; i++)
        if (json_get_count(dump, thread_categories[i].key))
            list =
                append_list_item(arena, list,
                                 arena_printf(arena, "%" PRIu64 " %s", json_get_count(dump, thread_categories[i].key),
                                              thread_categories[i].text));
    return append_if_present(arena, format_count(arena, json_get_count(dump, "threads"), "thread"), ": ", list, "");
}

static const char *format_threads(struct arena *arena, uint64_t count, const char *first_name)
{
    return count > 1 ? arena_printf(arena, "\"%s\" and %" PRIu64 " more", first_name, count - 1)
                     : arena_printf(arena, "\"%s\"", first_name);
}

static const char *describe_group(struct arena *arena, const json_t *group)
{
    const uint64_t count = json_get_count(group, "thread_count"),
                   unchanged_count = json_get_count(group, "unchanged_count");
    const char *first_name = json_string_value(json_array_get(json_get_path(group, "thread_names"), 0));
    const char *text =
        arena_printf(arena, "%s: %s", format_threads(arena, count, first_name ?: ""), describe_activity(group));
    text = append_if_present(arena, text, " in ", json_get_string(group, "method"), "");
    if (!unchanged_count)
        return text;
    return unchanged_count == count ? arena_printf(arena, "%s (no progress)", text)
                                    : arena_printf(arena, "%s (%" PRIu64 " with no progress)", text, unchanged_count);
}

line_list build_thread_overview_lines(struct arena *arena, const json_t *summary)
{
    line_list lines = {};
    const json_t *dumps = json_get_path(summary, "dumps");
    const size_t dump_count = json_array_size(dumps);
    if (!dump_count)
        return lines;
    add_line(arena, &lines, TONE_PLAIN,
             append_if_present(arena, describe_counts(arena, json_array_get(dumps, dump_count - 1)),
                               ", in the last of ", dump_count > 1 ? format_count(arena, dump_count, "dump") : nullptr,
                               ""));
    JSON_EACH(group, json_get_path(summary, "stack_groups"))
        if (group_index < MAX_OVERVIEW_GROUP_COUNT)
            add_line(arena, &lines, TONE_PLAIN, describe_group(arena, group));
    return lines;
}

const char *describe_blocking_node(struct arena *arena, const json_t *node)
{
    const char *name = json_get_string(node, "thread"), *lock = json_get_string(node, "lock");
    if (!name)
        return arena_printf(arena, "%s: no running owner", lock ?: "A lock");
    const char *text = arena_printf(arena, "%s: %s", format_threads(arena, json_get_count(node, "thread_count"), name),
                                    lock ? arena_printf(arena, "waiting for %s", lock) : describe_activity(node));
    text = append_if_present(arena, text, " in ", json_get_string(node, "method"), "");
    return json_get_boolean(node, "deadlocked") ? arena_printf(arena, "%s (deadlocked)", text) : text;
}

static line_list build_blocking_lines(struct arena *arena, const json_t *tree)
{
    line_list lines = {};
    JSON_EACH(node, tree) {
        const uint64_t depth = min_u64(json_get_count(node, "depth"), MAX_INDENT_DEPTH);
        add_line(arena, &lines, depth ? TONE_PLAIN : TONE_STRONG,
                 arena_printf(arena, "%*s%s", (int)(2 * depth), "", describe_blocking_node(arena, node)));
    }
    return lines;
}

const char *format_elapsed_time(struct arena *arena, const json_t *dump)
{
    if (!json_get_path(dump, "elapsed_ms"))
        return "later";
    return arena_printf(arena, "+%" PRIu64 " s", (json_get_count(dump, "elapsed_ms") + 500) / 1000);
}

static line_list build_dump_lines(struct arena *arena, const json_t *dumps)
{
    line_list lines = {};
    JSON_EACH(dump, dumps) {
        add_line(arena, &lines, TONE_PLAIN,
                 append_if_present(
                     arena,
                     arena_printf(arena, "%8s  %s", format_elapsed_time(arena, dump), describe_counts(arena, dump)),
                     "  (", get_base_name(json_get_string(dump, "path")), ")"));
    }
    return lines;
}

/* Lists the name patterns whose number of threads changes. */
static line_list build_pattern_lines(struct arena *arena, const json_t *patterns)
{
    line_list lines = {};
    JSON_EACH(pattern, patterns) {
        const json_t *counts = json_get_path(pattern, "thread_counts");
        const char *list = nullptr;
        bool has_changed = false;
        JSON_EACH(count, counts) {
            has_changed |= !json_equal(count, json_array_get(counts, 0));
            list = append_list_item(arena, list, arena_printf(arena, "%lld", (long long)json_integer_value(count)));
        }
        if (has_changed)
            add_line(arena, &lines, TONE_PLAIN,
                     arena_printf(arena, "\"%s\": %s", json_get_string_or(pattern, "name", ""), list));
    }
    return lines;
}

static const char *format_sample(struct arena *arena, const json_t *sample)
{
    if (!json_get_boolean(sample, "present"))
        return "-";
    if (json_get_boolean(sample, "unchanged") && !json_get_boolean(sample, "idle"))
        return "same";
    const char *activity = json_get_boolean(sample, "idle") ? "idle" : json_get_string_or(sample, "activity", "?");
    return append_if_present(arena, activity, " ", format_known_number(arena, json_get_count(sample, "cpu_percent")),
                             "%");
}

static line_list build_history_lines(struct arena *arena, const json_t *histories)
{
    line_list lines = {};
    JSON_EACH(history, histories) {
        if (history_index == MAX_HISTORY_COUNT)
            break;
        const char *list = nullptr;
        JSON_EACH(sample, json_get_path(history, "samples"))
            list = append_list_item(arena, list, format_sample(arena, sample));
        add_line(arena, &lines, TONE_PLAIN,
                 arena_printf(arena, "\"%s\": %s", json_get_string_or(history, "thread", ""), list ?: ""));
    }
    return lines;
}

void add_thread_summary_blocks(struct arena *arena, block_list *blocks, const json_t *summary)
{
    const json_t *dumps = json_get_path(summary, "dumps");
    const struct block series[] = {
        {"Blocking tree", build_blocking_lines(arena, json_get_path(summary, "blocking_tree")), BLOCK_LISTING, true},
        {"Thread dumps", build_dump_lines(arena, json_array_size(dumps) > 1 ? dumps : nullptr), BLOCK_LISTING, true},
        {"Thread counts that change", build_pattern_lines(arena, json_get_path(summary, "name_patterns")),
         BLOCK_LISTING, true},
        {"Activity and CPU use by dump", build_history_lines(arena, json_get_path(summary, "histories")), BLOCK_LISTING,
         true},
    };
    for (size_t i = 0; i < COUNT_OF(series); i++)
        add_block(arena, blocks, series[i]);
}

void add_stack_group_blocks(struct arena *arena, block_list *blocks, const json_t *summary)
{
    JSON_EACH(group, json_get_path(summary, "stack_groups"))
        if (group_index < MAX_STACK_GROUP_COUNT)
            add_block(arena, blocks,
                      (struct block){describe_group(arena, group),
                                     build_java_stack_lines(arena, json_get_path(group, "java_stack")), BLOCK_LISTING,
                                     true});
}
