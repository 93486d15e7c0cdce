#include "trace/format.h"

#include "trace/template.h"
#include "util/text.h"

#include <string.h>
#include <xxhash.h>

static const char *const FILE_NAMES[TRACE_FORMAT_FILE_COUNT] = {"J9TraceFormat.dat", "OMRTraceFormat.dat"};

/* "21.0.7" of "21.0.7+6", and "1.8.0_292" of "1.8.0_292-b10". nullptr if the label is absent. */
static const char *parse_version_after(struct arena *arena, const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : nullptr;
    if (!found)
        return nullptr;
    found += strlen(label);
    return *found >= '1' && *found <= '9' ? arena_strndup(arena, found, strspn(found, "0123456789._")) : nullptr;
}

static const char *parse_jdk_version(struct arena *arena, const struct mapped_file *release)
{
    if (!release->size)
        return nullptr;
    const char *text = arena_strndup(arena, (const char *)release->bytes, min_u64(release->size, 1 << 16));
    const char *version = parse_version_after(arena, text, "JAVA_VERSION=\"");
    return version ? version : parse_version_after(arena, text, "JAVA_RUNTIME_VERSION=\"");
}

static bool is_other_build(const struct trace *trace, const char *jdk, const struct mapped_file *release)
{
    struct arena *arena = trace->diagnostics->arena;
    const char *expected = parse_version_after(arena, trace->service_level, "(build ");
    const char *actual = parse_jdk_version(arena, release);
    if (!expected || !actual || string_equals(expected, actual))
        return false;
    report_warning(trace->diagnostics, "trace-formats-other-build",
                   "The JDK in %s is Java %s, but the trace is from Java %s, so its trace formats are not used.", jdk,
                   actual, expected);
    return true;
}

static bool open_format_file(struct mapped_file *file, const char *jdk, const char *name, struct arena *arena)
{
    static const char *const directories[] = {"lib/", "jre/lib/", ""};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        if (mapped_file_open(file, arena_printf(arena, "%s/%s%s", jdk, directories[i], name), &error))
            return true;
    return false;
}

static size_t get_line_length(const struct mapped_file *file, size_t offset)
{
    const uint8_t *end = memchr(file->bytes + offset, '\n', file->size - offset);
    return end ? (size_t)(end - file->bytes) - offset : file->size - offset;
}

static void index_lines(struct trace_formatter *formatter, size_t index)
{
    const struct mapped_file *file = &formatter->files[index];
    for (size_t offset = 0, size; offset < file->size; offset += size + 1) {
        size = get_line_length(file, offset);
        const uint8_t *line = file->bytes + offset, *space = memchr(line, ' ', size);
        if (space)
            *map_slot(&formatter->line_by_id, XXH3_64bits(line, (size_t)(space - line))) =
                offset * TRACE_FORMAT_FILE_COUNT + index;
    }
}

static struct mapped_file find_archived_file(archived_file_list files, const char *name)
{
    FOR_EACH(archived, files)
        if (string_equals(archived->name, name))
            return archived->file;
    return (struct mapped_file){0};
}

/* jpackcore's zip has no release file. Its formats are those of the JDK that ran it, which it checks against the core.
 */
static void use_archived_formats(struct trace_formatter *formatter, archived_file_list files)
{
    struct arena *arena = &formatter->arena;
    FOR_EACH(archived, files) {
        const char *name = get_entry_base_name(archived->name);
        if (!string_equals(name, FILE_NAMES[0]))
            continue;
        const char *directory = arena_strndup(arena, archived->name, (size_t)(name - archived->name));
        const size_t suffix_length = strlen(ends_with(directory, "jre/lib/") ? "jre/lib/"
                                            : ends_with(directory, "lib/")   ? "lib/"
                                                                             : "");
        const char *home = arena_strndup(arena, directory, strlen(directory) - suffix_length);
        const struct mapped_file release = find_archived_file(files, arena_printf(arena, "%srelease", home));
        if (is_other_build(formatter->trace, home, &release))
            continue;
        for (size_t i = 0; i < TRACE_FORMAT_FILE_COUNT; i++) {
            formatter->files[i] = find_archived_file(files, arena_printf(arena, "%s%s", directory, FILE_NAMES[i]));
            index_lines(formatter, i);
        }
        return;
    }
}

void trace_formatter_init(struct trace_formatter *formatter, const struct trace *trace, const char *jdk,
                          archived_file_list archived_files, bool include_sensitive)
{
    *formatter = (struct trace_formatter){.trace = trace, .include_sensitive = include_sensitive};
    formatter->assertion_template =
        trace_parse_template("** ASSERTION FAILED ** at %s:%d: %s", trace->pointer_size, &formatter->arena);
    if (!jdk) {
        use_archived_formats(formatter, archived_files);
        return;
    }
    struct error error;
    SCOPED(mapped_file_close) struct mapped_file release = {0};
    if (mapped_file_open(&release, arena_printf(&formatter->arena, "%s/release", jdk), &error) &&
        is_other_build(trace, jdk, &release))
        return;
    formatter->owns_files = true;
    for (size_t i = 0; i < TRACE_FORMAT_FILE_COUNT; i++) {
        if (open_format_file(&formatter->files[i], jdk, FILE_NAMES[i], trace->diagnostics->arena))
            index_lines(formatter, i);
        else
            report_warning(trace->diagnostics, "trace-formats-missing", "There is no readable lib/%s in %s.",
                           FILE_NAMES[i], jdk);
    }
}

void trace_formatter_deinit(struct trace_formatter *formatter)
{
    for (size_t i = 0; formatter->owns_files && i < TRACE_FORMAT_FILE_COUNT; i++)
        mapped_file_close(&formatter->files[i]);
    map_deinit(&formatter->line_by_id);
    map_deinit(&formatter->tracepoints);
    arena_deinit(&formatter->arena);
}

struct tracepoint {
    const char *id;
    const char *type; /* nullptr if the JDK has no valid line for it */
    const char *marks;
    trace_template template;
    bool is_mismatch_reported;
};

/* A component inside another, "j9util(j9vm)", has the templates of the first. */
static char *find_format_line(struct trace_formatter *formatter, const struct trace_entry *entry)
{
    const char *bracket = memchr(entry->component, '(', entry->component_size);
    const int length = bracket ? (int)(bracket - entry->component) : entry->component_size;
    const char *id = arena_printf(&formatter->arena, "%.*s.%u", length, entry->component, entry->number);
    const uint64_t *location = map_find(&formatter->line_by_id, XXH3_64bits(id, strlen(id)));
    if (!location)
        return nullptr;
    const struct mapped_file *file = &formatter->files[*location % TRACE_FORMAT_FILE_COUNT];
    const size_t offset = *location / TRACE_FORMAT_FILE_COUNT;
    return convert_to_utf8(&formatter->arena, (const char *)file->bytes + offset, get_line_length(file, offset));
}

/* A line is an id, a type, four more words, and a quoted template that starts with the two marks. */
static void parse_format_line(struct trace_formatter *formatter, char *line, struct tracepoint *tracepoint)
{
    static const char *const types[] = {"Event", "Exception", "Entry", "Entry", "Exit", "Exit",  "Mem",
                                        "Mem",   "Debug",     "Debug", "Perf",  "Perf", "Assert"};
    const size_t type = strtoul(strchrnul(line, ' '), nullptr, 10);
    char *opening = strchr(line, '"'), *closing = strrchr(line, '"');
    if (!opening || closing - opening < 3 || type >= COUNT_OF(types))
        return;
    *closing = 0;
    tracepoint->type = types[type];
    tracepoint->marks = arena_printf(&formatter->arena, "%c%c", opening[1] == '*' ? '*' : ' ',
                                     opening[2] == '>' || opening[2] == '<' ? opening[2] : ' ');
    tracepoint->template = trace_parse_template(opening + 3, formatter->trace->pointer_size, &formatter->arena);
}

static struct tracepoint *get_tracepoint(struct trace_formatter *formatter, const struct trace_entry *entry)
{
    const uint64_t key = XXH3_64bits_withSeed(entry->component, entry->component_size, entry->number);
    struct tracepoint *tracepoint = map_find_pointer(&formatter->tracepoints, key);
    if (tracepoint)
        return tracepoint;
    tracepoint = ARENA_NEW(&formatter->arena, struct tracepoint, 1);
    map_put_pointer(&formatter->tracepoints, key, tracepoint);
    tracepoint->id = trace_format_id(entry, &formatter->arena);
    char *line = find_format_line(formatter, entry);
    if (line)
        parse_format_line(formatter, line, tracepoint);
    return tracepoint;
}

struct trace_text trace_format_entry(struct trace_formatter *formatter, const struct trace_entry *entry,
                                     struct text_buffer *buffer)
{
    const struct trace *trace = formatter->trace;
    struct tracepoint *tracepoint = get_tracepoint(formatter, entry);
    buffer->length = 0;
    text_buffer_extend(buffer, 0); /* so that an empty message is not nullptr */
    const bool shows_strings = formatter->include_sensitive || entry->is_assertion;
    if (tracepoint->type && trace_fill_template(trace, entry, &tracepoint->template, shows_strings, buffer))
        return (struct trace_text){tracepoint->id, tracepoint->type, tracepoint->marks, buffer->bytes, buffer->length};
    if (tracepoint->type && !tracepoint->is_mismatch_reported) {
        tracepoint->is_mismatch_reported = true;
        report_warning(trace->diagnostics, "trace-format-mismatch",
                       "The JDK's format for %s does not match its arguments: is --jdk the build that wrote the trace?",
                       tracepoint->id);
    }
    if (entry->is_assertion && trace_fill_template(trace, entry, &formatter->assertion_template, true, buffer))
        return (struct trace_text){tracepoint->id, "Assert", "* ", buffer->bytes, buffer->length};
    if (formatter->include_sensitive && !trace->arguments_removed)
        trace_append_raw_arguments(entry, buffer);
    return (struct trace_text){tracepoint->id, nullptr, "  ", buffer->length ? buffer->bytes : nullptr, buffer->length};
}

struct trace_text trace_describe_entry(struct trace_formatter *formatter, const struct trace_entry *entry,
                                       struct arena *arena)
{
    SCOPED(text_buffer_deinit) struct text_buffer buffer = {0};
    struct trace_text text = trace_format_entry(formatter, entry, &buffer);
    if (text.message) {
        text.message = convert_to_utf8(arena, text.message, text.message_length);
        text.message_length = strlen(text.message);
    }
    return text;
}
