#include "logs/verbose_gc.h"

#include "util/text.h"

#include <expat.h>
#include <string.h>

#define PID_OPTION "-Dsun.java.launcher.pid="

static constexpr size_t MAX_JVM_COUNT = 1000;
static constexpr double MAX_PAUSE_MS = 1e9;

bool is_verbose_gc_log(const uint8_t *head, size_t size)
{
    static const char *const marks[] = {"<verbosegc ", "<exclusive-start id=", "<gc-start id="};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (size && memmem(head, size, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static const char *get_attribute(const XML_Char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

static uint64_t get_number(const XML_Char **attributes, const char *name)
{
    return strtoull(get_attribute(attributes, name), nullptr, 0);
}

static struct j9t_vm *get_vm(const struct verbose_gc_reader *reader)
{
    return &reader->records.items[reader->records.count - 1]->incident.vm;
}

/* Returns the element's time. An id that does not increase belongs to a restarted JVM. */
static uint64_t advance_log(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    const char *timestamp = get_attribute(attributes, "timestamp"), *fraction = strrchr(timestamp, '.');
    const uint64_t time_ms =
        parse_local_time(timestamp).value * 1000 + (fraction ? strtoull(fraction + 1, nullptr, 10) % 1000 : 0);
    const uint64_t id = get_number(attributes, "id");
    if (!reader->log || (id == 1 && reader->records.count < MAX_JVM_COUNT)) {
        struct record *record = ARENA_NEW(reader->arena, struct record, 1);
        record->gc_log = reader->log = ARENA_NEW(reader->arena, struct gc_log, 1);
        *reader->log = (struct gc_log){.first_ms = time_ms, .first_id = id};
        reader->pause = (struct gc_pause){};
        PUSH(reader->arena, reader->records, record);
    }
    reader->log->last_id = id;
    reader->log->last_ms = max_u64(reader->log->last_ms, time_ms);
    return time_ms;
}

static void read_initialized(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    advance_log(reader, attributes);
}

static void read_heap_limit(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    const uint64_t limit = get_number(attributes, "value");
    if (reader->log && limit)
        get_vm(reader)->heap_limit = J9T_KNOWN(limit);
}

static void read_pid(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    const char *option = get_attribute(attributes, "name");
    if (reader->log && starts_with(option, PID_OPTION))
        get_vm(reader)->pid = J9T_KNOWN(strtoull(option + strlen(PID_OPTION), nullptr, 10));
}

static void read_collection_end(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    advance_log(reader, attributes);
    const char *type = get_attribute(attributes, "type");
    reader->log->collection_count++;
    reader->log->global_count += string_equals(type, "global") || string_equals(type, "global garbage collect");
    reader->expects_heap_size = true;
}

static void read_heap_size(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    const uint64_t total = get_number(attributes, "total");
    reader->pause.heap_bytes = total;
    reader->pause.used_bytes = total - min_u64(total, get_number(attributes, "free"));
    reader->expects_heap_size = false;
}

static void read_pause_end(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    const double duration_ms = strtod(get_attribute(attributes, "durationms"), nullptr);
    const uint64_t end_ms = advance_log(reader, attributes);
    reader->pause.end_ms = end_ms;
    reader->pause.duration_us = duration_ms > 0 && duration_ms < MAX_PAUSE_MS ? (uint64_t)(duration_ms * 1000) : 0;
    if (reader->pause.heap_bytes)
        PUSH(reader->arena, reader->log->pauses, reader->pause);
}

static void count_failed_allocation(struct gc_log *log)
{
    if (!log->failed_allocation_count++)
        log->first_failure_ms = log->last_ms;
}

static void read_failed_allocation(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    advance_log(reader, attributes);
    count_failed_allocation(reader->log);
}

static void read_excessive_gc_warning(struct verbose_gc_reader *reader, const XML_Char **attributes)
{
    if (!reader->log)
        return;
    reader->log->excessive_gc_count++;
    if (string_contains(get_attribute(attributes, "details"), "will fail on allocate"))
        count_failed_allocation(reader->log);
}

/* A line is parsed only if it has `start` and then `required`. */
static const struct element {
    const char *start, *required;
    void (*read)(struct verbose_gc_reader *reader, const XML_Char **attributes);
} elements[] = {
    {"<mem-info ", "", read_heap_size},
    {"<gc-end ", "", read_collection_end},
    {"<exclusive-end ", "", read_pause_end},
    {"<af-end ", "success=\"false\"", read_failed_allocation},
    {"<warning ", "excessive gc activity", read_excessive_gc_warning},
    {"<initialized ", "", read_initialized},
    {"<attribute ", "\"maxHeapSize\"", read_heap_limit},
    {"<vmarg ", PID_OPTION, read_pid},
};

struct element_context {
    struct verbose_gc_reader *reader;
    const struct element *element;
};

static void read_element(void *data, const XML_Char *, const XML_Char **attributes)
{
    const struct element_context *context = data;
    context->element->read(context->reader, attributes);
    XML_SetStartElementHandler(context->reader->parser, nullptr);
}

/* The JVM writes one tag on each line. As a whole the log is rarely well-formed: it is truncated or interleaved. */
static void read_line(struct verbose_gc_reader *reader, const char *line, size_t length)
{
    const char *tag = memchr(line, '<', length);
    const size_t size = tag ? min_u64(length - (size_t)(tag - line), MAX_GC_LINE_LENGTH) : 0;
    for (const struct element *element = elements; size > 2 && element < elements + COUNT_OF(elements); element++) {
        if (tag[1] != element->start[1] || size < strlen(element->start) ||
            memcmp(tag, element->start, strlen(element->start)) != 0)
            continue;
        if ((element->read == read_heap_size && !reader->expects_heap_size) ||
            !memmem(tag, size, element->required, strlen(element->required)))
            return;
        struct element_context context = {reader, element};
        XML_ParserReset(reader->parser, "UTF-8");
        XML_SetHashSalt(reader->parser, 1); /* or expat asks the kernel for one, for each line */
        XML_SetUserData(reader->parser, &context);
        XML_SetStartElementHandler(reader->parser, read_element);
        XML_Parse(reader->parser, tag, (int)size, XML_TRUE);
        return;
    }
}

static void append_to_line(struct verbose_gc_reader *reader, const char *bytes, size_t size)
{
    size = min_u64(size, sizeof reader->line - reader->line_length);
    memcpy(reader->line + reader->line_length, bytes, size);
    reader->line_length += size;
}

static size_t read_and_parse(struct byte_source *source, char *bytes_ret, size_t size)
{
    struct verbose_gc_reader *reader = (struct verbose_gc_reader *)source;
    const size_t read_size = reader->input->read(reader->input, bytes_ret, size);
    const char *line = bytes_ret, *end = bytes_ret + read_size;
    for (const char *line_end; (line_end = memchr(line, '\n', (size_t)(end - line))); line = line_end + 1) {
        append_to_line(reader, line, (size_t)(line_end - line));
        read_line(reader, reader->line, reader->line_length);
        reader->line_length = 0;
    }
    append_to_line(reader, line, (size_t)(end - line));
    if (read_size < size) {
        read_line(reader, reader->line, reader->line_length);
        reader->line_length = 0;
    }
    return read_size;
}

void verbose_gc_reader_init(struct verbose_gc_reader *reader)
{
    reader->source = (struct byte_source){.read = read_and_parse};
    reader->parser = XML_ParserCreate("UTF-8");
}

void verbose_gc_reader_deinit(struct verbose_gc_reader *reader)
{
    XML_ParserFree(reader->parser);
}
