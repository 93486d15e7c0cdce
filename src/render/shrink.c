#include "render/shrink.h"

#include "model/report_json.h"
#include "render/format.h"
#include "util/text.h"

static const struct phrase part_descriptions[] = {
    {"notes", "the ELF notes: paths of libraries, and names of native functions"},
    {"crash", "the crash: signal or event, and registers that hold addresses"},
    {"options", "the release, and the names of options"},
    {"threads", "threads, their names, locks and stack frames"},
    {"objects", "the class and references of objects that threads refer to"},
    {"trace", "tracepoint ids and timestamps, and assertions"},
    {"libraries", "library headers, and paths of the JDK, agents and jars"},
    {"vm", "the JVM's own structures"},
    {"classes", "names of all classes; members and line numbers of those in use"},
    {"layouts", "the JDK's struct layouts (its j9ddr.dat)"},
    {0},
};

static void print_list(FILE *out, const json_t *texts)
{
    JSON_EACH(text, texts) {
        fputs("  ", out);
        print_escaped_line(out, json_string_value(text));
    }
}

static void print_sizes(FILE *out, struct arena *arena, const json_t *result)
{
    const json_t *sizes = json_get_path(result, "kept_bytes");
    uint64_t total = 0;
    fputs("Kept:\n", out);
    for (const struct phrase *part = part_descriptions; part->key; part++) {
        if (json_get_path(sizes, part->key))
            fprintf(out, "  %10s  %s\n", format_size(arena, json_get_count(sizes, part->key)), part->text);
        total += json_get_count(sizes, part->key);
    }
    fprintf(out, "Dropped, %s in all:\n", format_size(arena, json_get_count(result, "original_bytes") - total));
    print_list(out, json_get_path(result, "dropped"));
}

void render_shrink(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    print_sizes(out, &arena, result);
    if (json_get_boolean(result, "same_verdict"))
        fprintf(out, "Checked: the shrunk core gives the same cause (%s), Java stack and fingerprint.\n",
                json_get_string_or(result, "shrunk.cause", "none"));
    if (json_get_path(result, "output"))
        print_escaped_line(out, arena_printf(&arena, "Wrote %s (%s).", json_get_string(result, "output"),
                                             format_size(&arena, json_get_count(result, "size"))));
    const json_t *strings = json_get_path(result, "strings");
    if (!strings)
        fputs("Names of classes, methods, threads and files remain. `--list-strings` shows all the text in it.\n", out);
    for (const struct phrase *part = part_descriptions; part->key; part++) {
        if (json_array_size(json_get_path(strings, part->key)))
            fprintf(out, "\nText in %s:\n", part->text);
        print_list(out, json_get_path(strings, part->key));
    }
}
