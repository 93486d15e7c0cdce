#include "known_issues/index.h"

#include "known_issues/site.h"
#include "known_issues/words.h"
#include "model/mapping_reader.h"
#include "model/report_json.h"
#include "util/assets.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

constexpr int INDEX_SCHEMA_VERSION = 1;
constexpr char INDEX_FORMAT[] = "j9triage-known-issues";
constexpr size_t MAX_LINE_LENGTH = 1 << 20;
/* Change it with the results of normalize_site, so that the files of earlier releases are normalized again. */
constexpr uint64_t CHECKSUM_SEED = 1;

struct span {
    const char *start, *end;
};

static size_t get_span_length(struct span span)
{
    return (size_t)(span.end - span.start);
}

/* Removes the first line from `text`, and returns it without its line feed. */
static struct span take_line(struct span *text)
{
    const char *line_feed = memchr(text->start, '\n', get_span_length(*text));
    const struct span line = {text->start, line_feed ?: text->end};
    text->start = line_feed ? line_feed + 1 : text->end;
    return line;
}

/* Removes all up to the end of the next JSON string from `text`. The result's `start` is nullptr if there is none. */
ALWAYS_INLINE struct span take_string(struct span *text)
{
    const char *opening = memchr(text->start, '"', get_span_length(*text));
    for (const char *closing = opening; closing;) {
        closing = memchr(closing + 1, '"', (size_t)(text->end - closing - 1));
        size_t backslash_count = 0;
        while (closing && *(closing - 1 - backslash_count) == '\\')
            backslash_count++;
        if (closing && backslash_count % 2 == 0) {
            text->start = closing + 1;
            return (struct span){opening + 1, closing};
        }
    }
    return (struct span){};
}

/* `rest` is what take_string left. */
static bool is_member_name(struct span rest)
{
    return rest.start < rest.end && *rest.start == ':';
}

static bool is_span_equal(struct span span, const char *text)
{
    return get_span_length(span) == strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

uint32_t hash_index_key(const char *text, size_t length)
{
    return (uint32_t)XXH3_64bits(text, length);
}

static void add_key(struct issue_index *index, struct word key)
{
    if (key.length)
        index->keys[index->key_count++] = hash_index_key(key.start, key.length);
}

/* `rest` starts with the colon before the number. */
static struct word get_number(struct span rest)
{
    struct word number = {rest.start + 1, 0};
    while (number.start + number.length < rest.end && isdigit((uint8_t)number.start[number.length]))
        number.length++;
    return number;
}

static void add_keys(struct issue_index *index, struct span line)
{
    bool is_message = false, is_condition = false;
    for (struct span string; (string = take_string(&line)).start;) {
        if (is_member_name(line)) {
            is_message = is_span_equal(string, "messages");
            is_condition = is_span_equal(string, "condition");
            if (is_span_equal(string, "line"))
                add_key(index, get_number(line));
        } else if (is_message || is_condition) {
            add_key(index, is_message ? find_word(string.start, string.end) : (struct word){});
            add_key(index, find_longest_word(string.start, string.end));
        } else {
            add_key(index, (struct word){string.start, get_span_length(string)});
        }
    }
}

/* `text` holds lines as print_index_line prints them. */
static void add_lines(struct issue_index *index, struct span text, struct index_file file)
{
    /* There are fewer keys than bytes. The pages that stay unused cost nothing. */
    index->keys = xreallocarray(index->keys, index->key_count + get_span_length(text), sizeof *index->keys);
    while (text.start < text.end) {
        const struct span line = take_line(&text);
        add_keys(index, line);
        PUSH(index->arena, index->lines,
             (struct index_line){line.start, (uint32_t)get_span_length(line), (uint32_t)index->files.count,
                                 index->key_count});
    }
    index->date = !index->date || strcmp(file.date, index->date) > 0 ? file.date : index->date;
    PUSH(index->arena, index->files, file);
}

static json_t *parse_json_line(struct span line, struct error *error)
{
    json_error_t problem;
    if (get_span_length(line) > MAX_LINE_LENGTH) {
        error_set(error, ERROR_LIMIT_EXCEEDED, "the line exceeds %zu bytes", MAX_LINE_LENGTH);
        return nullptr;
    }
    json_t *json = json_loadb(line.start, get_span_length(line), 0, &problem);
    if (!json)
        error_set(error, ERROR_CORRUPT, "not valid JSON at column %d: %s", problem.column, problem.text);
    return json;
}

static bool parse_entry(struct span line, struct arena *arena, struct issue_entry *entry_ret, struct error *error)
{
    json_auto_t *json = parse_json_line(line, error);
    *entry_ret = (struct issue_entry){};
    return json && mapping_read_tree(&issue_entry_mapping, entry_ret, json, arena, error);
}

bool parse_index_line(const struct index_line *line, struct arena *arena, struct issue_entry *entry_ret)
{
    struct error error;
    return parse_entry((struct span){line->text, line->text + line->length}, arena, entry_ret, &error);
}

struct index_header {
    const char *date, *checksum;
};

static bool read_header(struct span *text, struct arena *arena, struct index_header *header_ret, struct error *error)
{
    json_auto_t *json = text->start < text->end ? parse_json_line(take_line(text), error) : nullptr;
    const uint64_t version = json_get_count(json, "schema_version");
    *header_ret = (struct index_header){arena_strdup(arena, json_get_string(json, "date")),
                                        arena_strdup(arena, json_get_string(json, "checksum"))};
    if (!json_string_equals(json, "format", INDEX_FORMAT))
        return FAIL(error, ERROR_WRONG_FORMAT,
                    "line 1: not an index of known issues, whose header has \"format\":\"%s\"; "
                    "'j9triage known-issues import' makes one",
                    INDEX_FORMAT);
    if (version > INDEX_SCHEMA_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "line 1: schema_version is %" PRIu64 ", but this j9triage reads up to %d: upgrade j9triage",
                    version, INDEX_SCHEMA_VERSION);
    return (version && header_ret->date) ||
           FAIL(error, ERROR_CORRUPT, "line 1: .%s is missing", version ? "date" : "schema_version");
}

static const char *format_checksum(struct arena *arena, struct span text)
{
    return arena_printf(arena, "%016" PRIx64, XXH3_64bits_withSeed(text.start, get_span_length(text), CHECKSUM_SEED));
}

static bool is_blank(struct span line)
{
    while (line.start < line.end && (*line.start == ' ' || *line.start == '\t' || *line.start == '\r'))
        line.start++;
    return line.start == line.end;
}

/* Validates each line of `text`, which follows the header, and prints it in its normal form. */
static bool normalize_lines(FILE *out, struct span text, struct error *error)
{
    SCOPED(arena_deinit) struct arena arena = {};
    struct normalizer normalizer = {.arena = &arena};
    bool is_valid = true;
    for (size_t number = 2; is_valid && text.start < text.end; number++) {
        const struct span line = take_line(&text);
        struct issue_entry entry;
        if (is_blank(line))
            continue;
        is_valid = parse_entry(line, &arena, &entry, error) ||
                   FAIL(error, error->code, "line %zu: %s", number, error->message);
        FOR_EACH(site, entry.sites)
            normalize_site(&normalizer, site);
        print_index_line(out, &entry);
        arena_deinit(&arena);
    }
    regex_matcher_deinit(&normalizer.matcher);
    return is_valid;
}

bool add_index_bytes(struct issue_index *index, const char *path, const char *bytes, size_t size, struct error *error)
{
    if (!size)
        return FAIL(error, ERROR_WRONG_FORMAT, "the file is empty");
    if (*bytes != '{' || memchr(bytes, '\0', min_u64(size, 2))) {
        if (!decode_text(index->arena, &bytes, &size, error))
            return false;
    }
    struct span text = {bytes, bytes + size};
    struct index_header header;
    if (!read_header(&text, index->arena, &header, error))
        return false;
    if (!string_equals(header.checksum, format_checksum(index->arena, text))) {
        SCOPED(memory_stream_deinit) struct memory_stream buffer;
        memory_stream_init(&buffer);
        if (!normalize_lines(buffer.stream, text, error))
            return false;
        text.start = arena_strdup(index->arena, memory_stream_get_text(&buffer));
        text.end = text.start + buffer.size;
    }
    add_lines(index, text, (struct index_file){.path = path, .date = header.date});
    return true;
}

bool add_index_file(struct issue_index *index, const char *path, struct error *error)
{
    struct mapped_file contents = {};
    if (!mapped_file_open(&contents, path, error) ||
        !add_index_bytes(index, path, (const char *)contents.bytes, contents.size, error)) {
        mapped_file_close(&contents);
        return false;
    }
    index->files.items[index->files.count - 1].contents = contents;
    return true;
}

/* A test checks that these files are valid and normalized. */
void add_built_in_issues(struct issue_index *index)
{
    for (const struct asset *asset = assets; asset->path; asset++) {
        struct span text = {asset->text, asset->text + asset->size};
        struct index_header header;
        struct error error;
        if (starts_with(asset->path, "plugins/known-issues/") && read_header(&text, index->arena, &header, &error))
            add_lines(index, text, (struct index_file){.date = header.date});
    }
}

void issue_index_deinit(struct issue_index *index)
{
    FOR_EACH(file, index->files)
        mapped_file_close(&file->contents);
    free(index->keys);
}

static bool span_contains(struct span span, const char *word)
{
    const size_t length = strlen(word);
    for (const char *cursor = span.start; length <= (size_t)(span.end - cursor); cursor++)
        if ((*cursor | ' ') == (*word | ' ') && strncasecmp(cursor, word, length) == 0)
            return true;
    return false;
}

bool line_contains_word(const struct index_line *line, const char *word)
{
    struct span rest = {line->text, line->text + line->length};
    const char *value_start = rest.start;
    for (struct span string; (string = take_string(&rest)).start;) {
        if (!is_member_name(rest))
            continue;
        if (span_contains((struct span){value_start, string.start}, word))
            return true;
        value_start = rest.start;
    }
    return span_contains((struct span){value_start, rest.end}, word);
}

void print_index_line(FILE *out, const struct issue_entry *entry)
{
    json_auto_t *json = create_entry_json(entry);
    json_dumpf(json, out, JSON_COMPACT);
    fputc('\n', out);
}

void print_index_file(FILE *out, const char *date, const char *lines, size_t size)
{
    SCOPED(arena_deinit) struct arena arena = {};
    fprintf(out, "{\"format\":\"%s\",\"schema_version\":%d,\"date\":\"%s\",\"checksum\":\"%s\"}\n", INDEX_FORMAT,
            INDEX_SCHEMA_VERSION, date, format_checksum(&arena, (struct span){lines, lines + size}));
    fwrite(lines, 1, size, out);
}
