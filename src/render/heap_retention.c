/* The commands that say what keeps objects alive. */
#include "model/report_json.h"
#include "render/format.h"
#include "render/heap.h"
#include "render/text_stacks.h"
#include "util/text.h"

#include <inttypes.h>

constexpr size_t MAX_RETAINER_COUNT = 10;

void print_path_steps(FILE *out, const json_t *path, int indent)
{
    JSON_EACH(step, path) {
        if (json_get_count(step, "omitted_before"))
            fprintf(out, "%*s  ... %" PRIu64 " more steps\n", indent, "", json_get_count(step, "omitted_before"));
        fprintf(out, "%*s%s", indent, "", step_index ? "  " : "From ");
        print_member(out, step, "via.label");
        if (json_get_count(step, "repeats") > 1)
            fprintf(out, ", %" PRIu64 " times", json_get_count(step, "repeats"));
        fputs(json_get_boolean(step, "via.certain") ? " -> " : " (of unknown type) -> ", out);
        print_member(out, step, "object.label");
        fputc('\n', out);
    }
}

void print_heap_path(FILE *out, const json_t *result)
{
    print_path_steps(out, json_get_path(result, "path"), 0);
    if (json_get_path(result, "path"))
        return;
    fputs("No strong reference leads to ", out);
    print_member(out, result, "object.label");
    fputs(json_get_boolean(result, "complete") ? ". It is dead, or held only by soft, weak or phantom references.\n"
                                               : " in what could be read of the heap.\n",
          out);
}

static void print_root_notice(FILE *out, const json_t *result)
{
    if (json_get_boolean(result, "inferred_roots"))
        fputs("A PHD file has no field names or roots. Roots are inferred, and every object counts as live.\n", out);
}

static void print_holder(FILE *out, const json_t *leak, const char *verb)
{
    fprintf(out, "  %s by ", verb);
    print_member(out, leak, "holder.description");
    fputs(".\n", out);
    print_path_steps(out, json_get_path(leak, "path"), 2);
    JSON_EACH(thread, json_get_path(leak, "holder.threads")) {
        fputs("  Thread \"", out);
        print_member(out, thread, "name");
        fputs("\":\n", out);
        print_java_stack(out, json_get_path(thread, "java_stack"), 4);
    }
    const uint64_t omitted_count =
        json_get_count(leak, "holder.thread_count") - json_array_size(json_get_path(leak, "holder.threads"));
    if (omitted_count)
        fprintf(out, "  ... and %" PRIu64 " more threads\n", omitted_count);
}

static void print_suspect(FILE *out, const json_t *suspect, size_t number, struct arena *arena)
{
    fprintf(out, "\nSuspect %zu: ", number);
    print_member(out, suspect, "summary");
    fputs(".\n", out);
    print_holder(out, suspect, "Held");
    fputs("  It holds ", out);
    print_member(out, suspect, "contents_summary");
    fputs(":\n", out);
    JSON_EACH(content, json_get_path(suspect, "contents")) {
        fprintf(out, "%14s in %" PRIu64 " ", format_size(arena, json_get_count(content, "bytes")),
                json_get_count(content, "instances"));
        print_member(out, content, "class");
        fputc('\n', out);
    }
}

static void print_growth(FILE *out, const json_t *growth, struct arena *arena)
{
    const json_int_t change = json_integer_value(json_get_path(growth, "live_bytes_growth"));
    fprintf(out, "Since the first dump, the live heap has %s by %s.\n", change < 0 ? "shrunk" : "grown",
            format_size(arena, (uint64_t)llabs(change)));
    JSON_EACH(row, json_get_path(growth, "holders")) {
        if (!row_index)
            fprintf(out, "\n%12s %12s %10s  %s\n", "+RETAINED", "RETAINED", "OBJECTS",
                    "HOLDER, AND ITS LARGEST OBJECT");
        fprintf(out, "%12s %12s %10" PRIu64 "  ", format_size(arena, json_get_count(row, "retained_bytes_growth")),
                format_size(arena, json_get_count(row, "retained_bytes")), json_get_count(row, "instances"));
        print_member(out, row, "holder");
        fputs(": ", out);
        print_member(out, row, "largest.label");
        fputc('\n', out);
    }
}

void print_heap_suspects(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {};
    print_root_notice(out, result);
    fprintf(out, "%" PRIu64 " objects of %s are strongly reachable%s.\n", json_get_count(result, "live.instances"),
            format_size(&arena, json_get_count(result, "live.bytes")),
            json_get_boolean(result, "complete") ? "" : " in what could be read of the heap");
    if (json_get_path(result, "growth"))
        print_growth(out, json_get_path(result, "growth"), &arena);
    const json_t *loader_leak = json_get_path(result, "class_loader_leak");
    if (loader_leak) {
        fprintf(out, "\nClass loader leak: %" PRIu64 " instances of ", json_get_count(loader_leak, "loader_count"));
        print_member(out, loader_leak, "loader_class");
        fprintf(out, " account for about %" PRIu64 "%% of the live heap.\n", json_get_count(loader_leak, "percent"));
        print_holder(out, loader_leak, "Pinned");
    }
    JSON_EACH(suspect, json_get_path(result, "suspects"))
        print_suspect(out, suspect, suspect_index + 1, &arena);
    if (!json_array_size(json_get_path(result, "suspects")))
        fputs("\nNo object, and no class of objects, retains 10% of that.\n", out);
    size_t printed_count = 0;
    JSON_EACH(retainer, json_get_path(result, "retainers")) {
        if (json_get_path(retainer, "parent") || printed_count == MAX_RETAINER_COUNT)
            continue;
        fprintf(out, "%s%12s  ", printed_count++ ? "" : "\nLargest retainers:\n",
                format_size(&arena, json_get_count(retainer, "retained_bytes")));
        print_member(out, retainer, "label");
        fputc('\n', out);
    }
}

/* Prints what the nodes from `*depth` down to `new_depth` have left out, as their subtrees end. */
static void close_nodes(FILE *out, const json_t *const *open_nodes, size_t *depth, size_t new_depth, bool has_children,
                        struct arena *arena)
{
    for (; *depth > new_depth; --*depth, has_children = true) {
        const json_t *omitted = json_get_path(open_nodes[*depth - 1], "omitted_children");
        if (has_children && json_get_count(omitted, "instances"))
            fprintf(out, "%12s %5s  %*s... %" PRIu64 " more\n", format_size(arena, json_get_count(omitted, "bytes")),
                    "", (int)(2 * *depth), "", json_get_count(omitted, "instances"));
    }
}

static void print_dominator_nodes(FILE *out, const json_t *nodes, struct arena *arena)
{
    const json_t **open_nodes = ARENA_NEW(arena, const json_t *, json_array_size(nodes));
    size_t depth = 0;
    fprintf(out, "%12s %5s  %s\n", "RETAINED", "SHARE", "OBJECT");
    JSON_EACH(node, nodes) {
        close_nodes(out, open_nodes, &depth, json_get_count(node, "depth"), false, arena);
        fprintf(out, "%12s %4" PRIu64 "%%  %*s", format_size(arena, json_get_count(node, "retained_bytes")),
                json_get_count(node, "percent"), (int)(2 * depth), "");
        print_escaped(out, append_if_present(arena, nullptr, "", json_get_string(node, "via"), " -> ") ?: "");
        print_escaped(out, json_get_string_or(node, "object.label", "the live heap"));
        const uint64_t child_count = json_get_count(node, "child_count");
        if (child_count && child_count == json_get_count(node, "omitted_children.instances"))
            fprintf(out, " (+%" PRIu64 ")", child_count);
        fputc('\n', out);
        open_nodes[depth++] = node;
    }
    close_nodes(out, open_nodes, &depth, 0, false, arena);
}

void print_heap_dominators(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {};
    print_root_notice(out, result);
    if (!json_get_boolean(result, "reachable"))
        fputs("No strong reference leads to this object, so it retains nothing of the live heap.\n", out);
    if (json_array_size(json_get_path(result, "nodes"))) {
        print_dominator_nodes(out, json_get_path(result, "nodes"), &arena);
        return;
    }
    fprintf(out, "%12s %5s %12s  %s\n", "RETAINED", "SHARE", "OBJECTS", "GROUP, AND ITS LARGEST OBJECT");
    JSON_EACH(group, json_get_path(result, "groups")) {
        fprintf(out, "%12s %4" PRIu64 "%% %12" PRIu64 "  ",
                format_size(&arena, json_get_count(group, "retained_bytes")), json_get_count(group, "percent"),
                json_get_count(group, "instances"));
        print_member(out, group, "name");
        fprintf(out, "  %s\n", json_get_string_or(group, "largest.address", ""));
    }
    if (json_get_count(result, "omitted_groups"))
        fprintf(out, "%12s (%" PRIu64 " more)\n", "...", json_get_count(result, "omitted_groups"));
}
