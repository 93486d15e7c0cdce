/* The commands that look at what objects hold. */
#include "model/report_json.h"
#include "render/format.h"
#include "render/heap.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

constexpr size_t HEX_LINE_SIZE = 16;

static void print_value(FILE *out, const json_t *value)
{
    const char *text = json_get_string(value, "text"), *label = json_get_string(value, "object.label");
    print_escaped(out, text ?: label ?: "?");
    if (text && label)
        fprintf(out, " (%s)", json_get_string_or(value, "object.address", "?"));
}

static void print_hex(FILE *out, const char *hex, uint64_t first_index)
{
    const size_t size = strlen(hex) / 2;
    for (size_t start = 0; start < size; start += HEX_LINE_SIZE) {
        char characters[HEX_LINE_SIZE + 1] = {};
        fprintf(out, "  %08" PRIx64 " ", first_index + start);
        for (size_t i = 0; i < HEX_LINE_SIZE; i++) {
            const bool is_present = start + i < size;
            const char digits[3] = {is_present ? hex[2 * (start + i)] : ' ',
                                    is_present ? hex[2 * (start + i) + 1] : ' '};
            const long byte = strtol(digits, nullptr, 16);
            fprintf(out, " %s", digits);
            if (is_present)
                characters[i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
        }
        fputs("  ", out);
        print_escaped(out, characters);
        fputc('\n', out);
    }
}

static void print_entries(FILE *out, const json_t *result)
{
    const char *heading = json_get_boolean(result, "has_values") ? "Entries" : "References";
    if (json_get_path(result, "entry_count"))
        fprintf(out, "\n%s: %" PRIu64 "\n", heading, json_get_count(result, "entry_count"));
    if (json_get_string(result, "text")) {
        fputs("  ", out);
        print_member(out, result, "text");
        fputc('\n', out);
    }
    print_hex(out, json_get_string_or(result, "hex", ""), json_get_count(result, "first_index"));
    JSON_EACH(entry, json_get_path(result, "entries")) {
        fprintf(out, "  [%" PRIu64 "] ", json_get_count(entry, "index"));
        if (json_get_path(entry, "key")) {
            print_value(out, json_get_path(entry, "key"));
            fputs(" => ", out);
        }
        print_value(out, json_get_path(entry, "value"));
        fputc('\n', out);
    }
    const uint64_t omitted_count = json_get_count(result, "omitted_entries");
    if (omitted_count)
        fprintf(out, "  ... %" PRIu64 " more: use --offset %" PRIu64 "\n", omitted_count,
                json_get_count(result, "entry_count") - omitted_count);
}

void print_heap_inspection(FILE *out, const json_t *result)
{
    print_member(out, result, "object.label");
    fprintf(out, ", %" PRIu64 " bytes\n", json_get_count(result, "object.bytes"));
    fputs(json_get_boolean(result, "has_values") ? "This is application data, and may hold secrets.\n"
                                                 : "A PHD file has no field names or values.\n",
          out);
    print_entries(out, result);
    JSON_EACH(field, json_get_path(result, "fields")) {
        fprintf(out, "%s  %s", field_index ? "" : "\nFields:\n", json_get_boolean(field, "static") ? "static " : "");
        print_member(out, field, "name");
        fputs(" = ", out);
        print_value(out, json_get_path(field, "value"));
        fputc('\n', out);
    }
    fprintf(out, "\nStrong references to it: %" PRIu64 "\n", json_get_count(result, "referrer_count"));
    JSON_EACH(referrer, json_get_path(result, "referrers")) {
        fputs("  ", out);
        print_member(out, referrer, "via.label");
        if (json_get_path(referrer, "object")) {
            fputs(" of ", out);
            print_member(out, referrer, "object.label");
        }
        fputc('\n', out);
    }
}

static void print_waste_rows(FILE *out, const json_t *rows, const char *heading, struct arena *arena)
{
    JSON_EACH(row, rows) {
        if (!row_index)
            fprintf(out, "%12s %12s  %s\n", "WASTED", "OBJECTS", heading);
        fprintf(out, "%12s %12" PRIu64 "  ", format_size(arena, json_get_count(row, "wasted_bytes")),
                json_get_count(row, "instances"));
        print_escaped(out, json_get_string_or(row, "owner", "(no single owner)"));
        fputs(": ", out);
        print_member(out, row, "example.label");
        print_escaped(out, append_if_present(arena, "", " ", json_get_string(row, "value"), ""));
        fputc('\n', out);
    }
}

void print_heap_waste(FILE *out, const json_t *result)
{
    static const struct phrase titles[] = {
        {"duplicate-strings", "Duplicate strings"},
        {"duplicate-arrays", "Duplicate arrays"},
        {"empty-collections", "Empty collections"},
        {"sparse-collections", "Sparse collections and arrays"},
        {"boxing", "Boxed primitives"},
        {},
    };
    SCOPED(arena_deinit) struct arena arena = {};
    if (!json_get_boolean(result, "has_values"))
        fputs("A PHD file has no values, so duplicates and empty collections cannot be found.\n", out);
    fprintf(out, "Up to %s of the %s that are live could be saved.\n",
            format_size(&arena, json_get_count(result, "wasted_bytes")),
            format_size(&arena, json_get_count(result, "live_bytes")));
    JSON_EACH(category, json_get_path(result, "categories")) {
        fprintf(out, "\n%s: %s in %s\n", find_phrase(titles, json_get_string(category, "kind")),
                format_size(&arena, json_get_count(category, "wasted_bytes")),
                format_count(&arena, json_get_count(category, "instances"), "object"));
        print_waste_rows(out, json_get_path(category, "owners"), "OWNING FIELD, AND AN EXAMPLE", &arena);
        print_waste_rows(out, json_get_path(category, "values"), "MOST DUPLICATED VALUES", &arena);
    }
}
