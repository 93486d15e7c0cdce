#include "logs/javacore.h"

#include "logs/javacore_parts.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>
#include <xxhash.h>

/* They finish in this order. */
static const struct javacore_part *const parts[] = {
    &javacore_process_part, &javacore_failure_part, &javacore_locks_part,
    &javacore_threads_part, &javacore_classes_part, &javacore_memory_part,
};

void javacore_cache_deinit(struct javacore_cache *cache)
{
    map_deinit(&cache->tags);
    map_deinit(&cache->java_frames);
    map_deinit(&cache->native_frames);
    map_deinit(&cache->java_stacks);
    map_deinit(&cache->native_stacks);
}

const char *skip_label(const char *text)
{
    const char *colon = strchr(text, ':');
    return colon ? colon + 1 + strspn(colon + 1, " \t") : "";
}

struct j9t_number parse_labeled_number(const char *text, const char *label, int base)
{
    const char *start = strstr(text, label);
    if (!start)
        return (struct j9t_number){};
    start += strlen(label);
    start += strspn(start, " ");
    char *end;
    const uint64_t value = strtoull(start, &end, base);
    return end != start && isxdigit((unsigned char)*start) ? J9T_KNOWN(value) : (struct j9t_number){};
}

static void parse_section(struct javacore *javacore, const char *text)
{
    javacore->state.has_start |= starts_with(text, "TITLE");
    javacore->state.has_end |= starts_with(text, "Javadump End");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i]->start_section)
            parts[i]->start_section(javacore, text);
}

static void index_tags(struct map *index, const struct javacore_tag *tags)
{
    for (const struct javacore_tag *tag = tags; tag->name; tag++)
        map_put_pointer(index, XXH3_64bits(tag->name, strlen(tag->name)), tag);
}

static const struct javacore_tag *find_tag(const struct javacore *javacore, const char *name, size_t length)
{
    struct map *index = &javacore->cache->tags;
    if (!index->count) {
        static const struct javacore_tag section_tags[] = {{"0SECTION", parse_section}, {}};
        index_tags(index, section_tags);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (parts[i] != &javacore_classes_part || javacore->lists_classes)
                index_tags(index, parts[i]->tags);
    }
    return map_find_pointer(index, XXH3_64bits(name, length));
}

bool starts_javacore(const struct javacore *javacore, const char *tagged)
{
    if (!javacore->record)
        return find_tag(javacore, tagged, strcspn(tagged, " \t")) != nullptr;
    return starts_with(tagged, "0SECTION") ? string_contains(tagged, "TITLE")
                                           : javacore->state.has_title && starts_with(tagged, "1TISIGINFO");
}

void javacore_read_line(struct javacore *javacore, const char *tagged)
{
    const size_t length = strcspn(tagged, " \t");
    const struct javacore_tag *tag = find_tag(javacore, tagged, length);
    if (tag)
        tag->parse(javacore, tagged + length + strspn(tagged + length, " \t"));
}

/* Returns the length of the tag at the start of `line`, which ends in a line feed; 0 if there is none. */
static size_t measure_tag(const char *line)
{
    size_t length = *line == 'N' && starts_with(line, "NULL") ? strlen("NULL") : 0;
    if (*line >= '0' && *line <= '9')
        for (length = 1;
             (line[length] >= 'A' && line[length] <= 'Z') || (length > 3 && isdigit((unsigned char)line[length]));)
            length++;
    return (length > 5 || *line == 'N') && length && line[length] && strchr(" \t\r\n", line[length]) ? length : 0;
}

/* Parses the line in place. Returns false, and leaves it alone, if it needs decoding or starts or ends a javacore. */
static bool parse_plain_line(struct javacore *javacore, const struct javacore_tag *tag, char *line, char *line_feed)
{
    char *text = line + strlen(tag->name), *end = line_feed;
    text += strspn(text, " \t");
    while (end > text && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
        end--;
    const char saved = *end;
    *end = '\0';
    const bool is_plain = text + strcspn(text, "\x1b\a\r\xc2&\\") == end &&
                          (*line > '1' || !(starts_javacore(javacore, line) || starts_with(text, "Javadump End")));
    if (is_plain)
        tag->parse(javacore, text);
    *end = saved;
    return is_plain;
}

static uint64_t load_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/*
 * Nine tenths of a javacore are runs of lines that nothing parses, such as its classes. Returns the first line from
 * `line` on that is incomplete or does not start with `prefix`, which two words must cover; otherwise `line`.
 */
static char *skip_lines_with_prefix(char *line, const char *end, const char *prefix, size_t length,
                                    uint64_t *line_number)
{
    if (length < sizeof(uint64_t) || length > 2 * sizeof(uint64_t))
        return line;
    const size_t tail_offset = length - sizeof(uint64_t);
    const uint64_t head = load_word(prefix), tail = load_word(prefix + tail_offset);
    uint64_t count = 0;
    for (char *line_feed;
         (size_t)(end - line) > length && load_word(line) == head && load_word(line + tail_offset) == tail &&
         (line_feed = memchr(line, '\n', (size_t)(end - line)));
         line = line_feed + 1)
        count++;
    *line_number += count;
    return line;
}

char *javacore_read_plain_lines(struct javacore *javacore, char *line, char *end, uint64_t *line_number)
{
    for (char *line_feed; (line_feed = memchr(line, '\n', (size_t)(end - line)));) {
        const size_t length = measure_tag(line);
        const struct javacore_tag *tag = length ? find_tag(javacore, line, length) : nullptr;
        /* If lines end with CR alone, there are others before this line feed. */
        if (!length || (tag ? !parse_plain_line(javacore, tag, line, line_feed)
                            : memchr(line, '\r', (size_t)(line_feed - line - 1)) != nullptr))
            break;
        ++*line_number;
        line = tag ? line_feed + 1 : skip_lines_with_prefix(line_feed + 1, end, line, length + 1, line_number);
    }
    return line;
}

bool javacore_finish(struct javacore *javacore)
{
    if (!javacore->record)
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i]->finish)
            parts[i]->finish(javacore);
    if (!javacore->state.has_end || !javacore->state.has_title)
        PUSH(javacore->arena, javacore->record->incident.diagnostics,
             (struct j9t_diagnostic){.code = "javacore-cut-off",
                                     .message = "The javacore is truncated, or is an excerpt.",
                                     .is_damage = true});
    javacore->record = nullptr;
    javacore->state = (struct javacore_state){};
    return true;
}
