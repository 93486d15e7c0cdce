#include "shrink/result_json.h"

#include "shrink/strings.h"
#include "util/json.h"

static const char *const part_ids[PART_COUNT] = {
    [PART_NOTES] = "notes",     [PART_CRASH] = "crash",     [PART_OPTIONS] = "options",     [PART_THREADS] = "threads",
    [PART_OBJECTS] = "objects", [PART_TRACE] = "trace",     [PART_LIBRARIES] = "libraries", [PART_VM] = "vm",
    [PART_CLASSES] = "classes", [PART_LAYOUTS] = "layouts",
};

static json_t *summary_to_json(const struct verdict_summary *summary)
{
    return json_pack("{soso}", "cause", json_string_or_null(summary->cause), "fingerprint",
                     json_string_or_null(summary->fingerprint));
}

static json_t *strings_to_json(const struct core_image *image)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    j9t_texts strings[PART_COUNT] = {0};
    list_strings(image, &arena, strings);
    json_t *object = json_object();
    for (size_t part = PART_NOTES; part < PART_COUNT; part++) {
        json_t *array = json_array();
        FOR_EACH(text, strings[part])
            json_array_append_new(array, json_string_or_null(*text));
        json_object_set_new(object, part_ids[part], array);
    }
    return object;
}

json_t *shrunk_core_to_json(const struct shrunk_core *shrunk, bool lists_strings)
{
    json_t *sizes = json_object();
    for (size_t part = PART_NOTES + 1; part < PART_COUNT; part++)
        json_object_set_new(sizes, part_ids[part], json_count(shrunk->part_sizes[part]));
    json_t *dropped =
        json_pack("[sssss]", "the heap's contents, statics and exception messages",
                  "the environment, option values, credentials in URLs, and the host's name and addresses",
                  "machine code, bytecodes, literals, constants and annotations",
                  "primitive locals, data in registers and on stacks, and trace arguments",
                  "all other native memory, and the names of mapped data files");
    return json_pack("{sosososisbsososo}", "original_bytes", json_count(shrunk->original_bytes), "kept_bytes", sizes,
                     "dropped", dropped, "format_version", SHRUNK_FORMAT_VERSION, "same_verdict",
                     has_same_verdict(shrunk), "original", summary_to_json(&shrunk->before), "shrunk",
                     summary_to_json(&shrunk->after), "strings",
                     lists_strings ? strings_to_json(&shrunk->image) : json_null());
}
