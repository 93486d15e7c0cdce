/* The commands that count, check or export the whole heap. */
#include "render/heap.h"

#include "model/report_json.h"
#include "util/text.h"

#include <inttypes.h>

void print_member(FILE *out, const json_t *root, const char *path)
{
    print_escaped(out, json_get_string_or(root, path, "?"));
}

static void print_histogram_counts(FILE *out, const json_t *row, uint64_t total_bytes)
{
    const json_t *growth = json_object_get(row, "instances_growth");
    if (growth)
        fprintf(out, "%+12lld %+15lld ", json_integer_value(growth),
                json_integer_value(json_object_get(row, "bytes_growth")));
    const json_int_t bytes = json_integer_value(json_object_get(row, "bytes"));
    fprintf(out, "%12lld %15lld %5.1f%%  ", json_integer_value(json_object_get(row, "instances")), bytes,
            100.0 * (double)bytes / (double)total_bytes);
}

void print_heap_histogram(FILE *out, const json_t *result)
{
    const json_t *loaders = json_get_path(result, "loaders"), *total = json_get_path(result, "total");
    const uint64_t total_bytes = json_get_count(total, "bytes");
    if (json_get_path(total, "bytes_growth"))
        fprintf(out, "%12s %15s ", "+INSTANCES", "+BYTES");
    fprintf(out, "%12s %15s %6s  %s\n", "INSTANCES", "BYTES", "SHARE", loaders ? "LOADER" : "CLASS");
    JSON_EACH(row, loaders ?: json_get_path(result, "classes")) {
        print_histogram_counts(out, row, total_bytes);
        print_member(out, row, "name");
        if (loaders && json_get_string(row, "address"))
            fprintf(out, "@%s", json_get_string(row, "address"));
        fputc('\n', out);
    }
    if (json_get_count(result, "omitted_rows"))
        fprintf(out, "%12s (%" PRIu64 " more)\n", "...", json_get_count(result, "omitted_rows"));
    print_histogram_counts(out, total, total_bytes);
    fputs(json_get_boolean(result, "complete") ? "in all\n" : "in all that could be read\n", out);
}

static void print_problems(FILE *out, const char *heading, const json_t *problems, uint64_t count)
{
    JSON_EACH(problem, problems) {
        fprintf(out, "\n%s %zu: ", heading, problem_index + 1);
        JSON_EACH(line, json_get_path(problem, "explanation")) {
            fputs(line_index ? "  " : "", out);
            print_escaped(out, json_string_value(line));
            fputc('\n', out);
        }
    }
    if (count > json_array_size(problems))
        fprintf(out, "\n... and %" PRIu64 " more.\n", count - json_array_size(problems));
}

void print_heap_check(FILE *out, const json_t *result)
{
    const uint64_t problem_count = json_get_count(result, "problem_count"),
                   doubt_count = json_get_count(result, "doubt_count");
    fprintf(out, "Checked %" PRIu64 " headers, and the references of %" PRIu64 " live objects: ",
            json_get_count(result, "checked.headers"), json_get_count(result, "checked.live_objects"));
    if (problem_count)
        fprintf(out, "%" PRIu64 " problem%s.\n", problem_count, problem_count == 1 ? "" : "s");
    else
        fputs("no problems.\n", out);
    if (!json_get_boolean(result, "complete"))
        fputs("Part of the heap could not be checked.\n", out);
    print_problems(out, "Problem", json_get_path(result, "problems"), problem_count);
    if (doubt_count)
        fputs("\nThese may be harmless: the object may be dead, or the collector was moving its target.\n", out);
    print_problems(out, "Possible problem", json_get_path(result, "doubts"), doubt_count);
}

void print_heap_export(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {};
    fprintf(out, "Wrote %" PRIu64 " objects to ", json_get_count(result, "objects"));
    print_member(out, result, "output");
    fprintf(out, " (%s).\nIt holds every string and value of the heap, passwords included.\n",
            format_size(&arena, json_get_count(result, "bytes")));
}
