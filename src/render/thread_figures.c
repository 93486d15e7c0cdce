/* The thread summary in HTML: the blocking tree, threads against time, and a flame graph. None needs a script. */
#include "render/figures.h"

#include "render/format.h"
#include "render/threads.h"
#include "render/xml.h"
#include "util/text.h"

#include <inttypes.h>

static constexpr uint64_t MAX_TREE_DEPTH = 12;
static constexpr size_t MAX_FLAME_DEPTH = 256;
static constexpr uint64_t FLAME_ROW_PIXELS = 18;
static constexpr size_t MAX_COLUMN_COUNT = 40;

static const char *get_category(const json_t *object)
{
    static const struct phrase by_activity[] = {{"running", "running"}, {"network", "io"}, {"file", "io"},
                                                {"lock", "blocked"},    {"idle", "idle"},  {}};
    if (json_get_boolean(object, "idle") || !json_get_string(object, "activity"))
        return "idle";
    return find_phrase(by_activity, json_get_string(object, "activity")) ?: "waiting";
}

static void print_blocking_tree(FILE *out, struct arena *arena, const json_t *tree)
{
    if (!json_array_size(tree))
        return;
    fputs("<figure class=\"blocking\"><figcaption>Blocking tree: each row waits for the one that it is indented "
          "under</figcaption>\n",
          out);
    JSON_EACH(node, tree) {
        const uint64_t blocked_count = json_get_count(node, "blocked_count");
        fprintf(out, "<div class=\"%s\" style=\"--depth:%" PRIu64 "\"><span>", get_category(node),
                min_u64(json_get_count(node, "depth"), MAX_TREE_DEPTH));
        print_xml(out, describe_blocking_node(arena, node));
        fputs("</span>", out);
        if (blocked_count)
            fprintf(out, "<span class=\"badge\">blocks %" PRIu64 "</span>", blocked_count);
        fputs("</div>\n", out);
    }
    fputs("</figure>\n", out);
}

static void print_count_column(FILE *out, const json_t *dump, uint64_t max_count)
{
    fprintf(out, "<td><div class=\"bar\"><b>%" PRIu64 "</b>", json_get_count(dump, "threads"));
    for (size_t i = THREAD_CATEGORY_COUNT; i-- > 0;) {
        const uint64_t count = json_get_count(dump, thread_categories[i].key);
        if (count)
            fprintf(out, "<i class=\"%s\" style=\"height:%.1fpx\" title=\"%" PRIu64 " %s\"></i>",
                    thread_categories[i].key, 100.0 * (double)min_u64(count, max_count) / (double)max_count, count,
                    thread_categories[i].text);
    }
    fputs("</div></td>", out);
}

static void print_sample_cell(FILE *out, struct arena *arena, const json_t *sample)
{
    if (!json_get_boolean(sample, "present")) {
        fputs("<td></td>", out);
        return;
    }
    const bool is_stuck = json_get_boolean(sample, "unchanged") && !json_get_boolean(sample, "idle");
    fprintf(out, "<td class=\"%s\" title=\"", get_category(sample));
    print_xml(out, append_if_present(arena, describe_activity(sample), " in ", json_get_string(sample, "method"), ""));
    fputs("\">", out);
    if (json_get_count(sample, "cpu_percent"))
        fprintf(out, "%" PRIu64 "%%", json_get_count(sample, "cpu_percent"));
    else if (is_stuck)
        fputs("=", out);
    fputs("</td>", out);
}

/* Shows the last MAX_COLUMN_COUNT dumps. */
static void print_timeline(FILE *out, struct arena *arena, const json_t *summary)
{
    const json_t *dumps = json_get_path(summary, "dumps");
    if (json_array_size(dumps) < 2)
        return;
    const size_t first_index = json_array_size(dumps) - min_u64(json_array_size(dumps), MAX_COLUMN_COUNT);
    uint64_t max_count = 1;
    JSON_EACH(dump, dumps)
        max_count = max_u64(max_count, json_get_count(dump, "threads"));
    fputs("<figure class=\"timeline\"><figcaption>Threads against time: ", out);
    for (size_t i = 0; i < THREAD_CATEGORY_COUNT; i++)
        fprintf(out, "<span class=\"%s\">%s</span> ", thread_categories[i].key, thread_categories[i].text);
    fputs("A cell has the share of a CPU since the previous dump, or = for no progress.</figcaption>\n"
          "<table><tr><th>All threads</th>",
          out);
    JSON_EACH(dump, dumps)
        if (dump_index >= first_index)
            print_count_column(out, dump, max_count);
    fputs("</tr>\n<tr><th></th>", out);
    JSON_EACH(dump, dumps)
        if (dump_index >= first_index)
            fprintf(out, "<th scope=\"col\">%s</th>", format_elapsed_time(arena, dump));
    fputs("</tr>\n", out);
    JSON_EACH(history, json_get_path(summary, "histories")) {
        fputs("<tr><th scope=\"row\">", out);
        print_xml(out, json_get_string_or(history, "thread", ""));
        fputs("</th>", out);
        JSON_EACH(sample, json_get_path(history, "samples"))
            if (sample_index >= first_index)
                print_sample_cell(out, arena, sample);
        fputs("</tr>\n", out);
    }
    fputs("</table></figure>\n", out);
}

static void print_flame_graph(FILE *out, const json_t *nodes)
{
    uint64_t total = 0, row_count = 0;
    JSON_EACH(node, nodes) {
        total += json_get_count(node, "depth") ? 0 : json_get_count(node, "samples");
        row_count = max_u64(row_count, min_u64(json_get_count(node, "depth") + 1, MAX_FLAME_DEPTH));
    }
    if (!total)
        return;
    fprintf(out,
            "<figure><figcaption>Flame graph of %" PRIu64 " stacks of threads that are not idle. Callers are below; "
            "the JDK is grey.</figcaption>\n<div class=\"flame\" tabindex=\"0\"><div style=\"height:%" PRIu64 "px\">\n",
            total, row_count * FLAME_ROW_PIXELS);
    /* Where the next node of each depth starts, in samples. */
    uint64_t starts[MAX_FLAME_DEPTH + 1] = {};
    JSON_EACH(node, nodes) {
        const uint64_t depth = json_get_count(node, "depth"), count = json_get_count(node, "samples");
        if (depth >= MAX_FLAME_DEPTH)
            continue;
        const char *method = json_get_string_or(node, "method", "?");
        fprintf(out, "<span%s style=\"left:%.2f%%;width:%.2f%%;bottom:%" PRIu64 "px\" title=\"",
                json_get_boolean(node, "jdk") ? " class=\"jdk\"" : "", 100.0 * (double)starts[depth] / (double)total,
                100.0 * (double)count / (double)total, depth * FLAME_ROW_PIXELS);
        print_xml(out, method);
        fprintf(out, ": %" PRIu64 "\">", count);
        print_xml(out, get_base_name(method));
        fputs("</span>\n", out);
        starts[depth + 1] = starts[depth];
        starts[depth] += count;
    }
    fputs("</div></div></figure>\n", out);
}

void print_thread_figures(FILE *out, const json_t *summary)
{
    SCOPED(arena_deinit) struct arena arena = {};
    print_blocking_tree(out, &arena, json_get_path(summary, "blocking_tree"));
    print_timeline(out, &arena, summary);
    print_flame_graph(out, json_get_path(summary, "flame_graph"));
}
