#include "trace/print.h"

#include "model/incident_json.h"
#include "model/redaction.h"
#include "render/render.h"
#include "trace/merge.h"
#include "util/text.h"

#include <inttypes.h>
#include <time.h>

constexpr size_t FLUSH_SIZE = 1 << 16;
constexpr size_t ID_COLUMN_WIDTH = 19;
constexpr size_t TYPE_COLUMN_WIDTH = 10;

struct printer {
    FILE *out;
    struct trace_formatter *formatter;
    struct trace_merger merger;
    struct text_buffer lines, message;
};

static void flush_lines(struct printer *printer)
{
    if (printer->lines.length)
        fwrite(printer->lines.bytes, 1, printer->lines.length, printer->out);
    printer->lines.length = 0;
}

static void printer_deinit(struct printer *printer)
{
    trace_merger_deinit(&printer->merger);
    text_buffer_deinit(&printer->lines);
    text_buffer_deinit(&printer->message);
}

/* Returns false after the last entry, or once the output has failed. */
static bool read_next_entry(struct printer *printer, struct trace_entry *entry_ret)
{
    const bool has_entry = trace_merger_next(&printer->merger, entry_ret);
    if (has_entry && printer->lines.length < FLUSH_SIZE)
        return true;
    flush_lines(printer);
    return has_entry && !ferror(printer->out);
}

static const char *get_shown_option(const struct trace_formatter *formatter, const char *option, struct arena *arena)
{
    return formatter->include_sensitive ? option : mask_option(arena, option);
}

/* Returns nullptr if the previous record, as they are sorted by thread, has the same thread and name. */
static const char *get_new_thread_name(const struct trace_formatter *formatter, const struct trace_record *record,
                                       struct arena *arena)
{
    if (record != formatter->trace->records.items && record[-1].thread == record->thread &&
        string_equals(record[-1].thread_name, record->thread_name))
        return nullptr;
    return formatter->include_sensitive ? record->thread_name : mask_credentials(arena, record->thread_name);
}

static void print_text_header(FILE *out, const struct trace_formatter *formatter)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const struct trace *trace = formatter->trace;
    if (trace->service_level)
        print_escaped_line(out, arena_printf(&arena, "JVM: %s", trace->service_level));
    struct tm date;
    char started[64];
    if (gmtime_r(&(time_t){(time_t)(trace->start_ms / 1000)}, &date) &&
        strftime(started, sizeof started, "%F %T UTC", &date))
        fprintf(out, "Started: %s\n", started);
    fputs(trace->options.count ? "Options:\n" : "", out);
    FOR_EACH(option, trace->options)
        print_escaped_line(out, arena_printf(&arena, "  %s", get_shown_option(formatter, *option, &arena)));
    fputs("Threads:\n", out);
    FOR_EACH(record, trace->records) {
        const char *name = get_new_thread_name(formatter, record, &arena);
        if (name)
            print_escaped_line(
                out, arena_printf(&arena, "  0x%0*" PRIx64 " %s", (int)trace->pointer_size * 2, record->thread, name));
    }
    fputs("\nTime (UTC)          Thread             Tracepoint          Type        Data\n", out);
}

ALWAYS_INLINE void append_escaped(struct printer *printer, const char *bytes, size_t length)
{
    if (is_plain_text(bytes, length)) {
        append_bytes(&printer->lines, bytes, length);
        return;
    }
    SCOPED(arena_deinit) struct arena arena = {0};
    flush_lines(printer);
    print_escaped(printer->out, convert_to_utf8(&arena, bytes, length));
}

static void append_spaces(struct text_buffer *lines, size_t length, size_t width)
{
    if (length < width)
        memset(text_buffer_extend(lines, width - length), ' ', width - length);
}

static void append_text_entry(struct printer *printer, const struct trace_entry *entry, bool is_new_thread)
{
    const struct trace *trace = printer->formatter->trace;
    const struct trace_text text = trace_format_entry(printer->formatter, entry, &printer->message);
    struct text_buffer *lines = &printer->lines;
    if (!trace_write_time(trace, entry->ticks, text_buffer_extend(lines, TRACE_TIME_LENGTH))) {
        lines->length -= TRACE_TIME_LENGTH;
        append_string(lines, "?");
        append_spaces(lines, 1, TRACE_TIME_LENGTH);
    }
    append_bytes(lines, is_new_thread ? " *0x" : "  0x", strlen("  0x"));
    append_hex(lines, entry->record->thread, 2 * trace->pointer_size);
    append_string(lines, " ");
    const size_t id_length = strlen(text.id);
    append_escaped(printer, text.id, id_length);
    if (text.message || entry->arguments_size) {
        const size_t type_length = strlen(text.type ?: "");
        append_spaces(lines, min_u64(id_length, ID_COLUMN_WIDTH), ID_COLUMN_WIDTH + 1);
        append_bytes(lines, text.type ?: "", type_length);
        append_spaces(lines, type_length, TYPE_COLUMN_WIDTH + (text.marks[0] == '*'));
        append_bytes(lines, text.marks, 2);
    }
    if (text.message) {
        append_escaped(printer, text.message, text.message_length);
    } else if (entry->arguments_size) {
        append_string(lines, "(");
        append_decimal(lines, entry->arguments_size);
        append_string(lines, " bytes of arguments)");
    }
    append_string(lines, "\n");
}

void trace_print_text(FILE *out, struct trace_formatter *formatter, struct j9t_number thread)
{
    SCOPED(printer_deinit) struct printer printer = {.out = out, .formatter = formatter};
    trace_merger_init(&printer.merger, formatter->trace, thread);
    print_text_header(out, formatter);
    const struct trace_record *previous = nullptr;
    for (struct trace_entry entry; read_next_entry(&printer, &entry); previous = entry.record)
        append_text_entry(&printer, &entry, !previous || previous->thread != entry.record->thread);
}

/* Prints `value` on one line, and releases it. */
static void print_json_value(FILE *out, json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    print_json_text(out, text ?: "null");
    free(text);
    json_decref(value);
}

/* `bytes` may be nullptr. */
static void append_json_string(struct printer *printer, const char *bytes, size_t length)
{
    if (!bytes) {
        append_string(&printer->lines, "null");
    } else if (is_plain_text(bytes, length) && !memchr(bytes, '"', length) && !memchr(bytes, '\\', length)) {
        append_string(&printer->lines, "\"");
        append_bytes(&printer->lines, bytes, length);
        append_string(&printer->lines, "\"");
    } else {
        SCOPED(arena_deinit) struct arena arena = {0};
        flush_lines(printer);
        print_json_value(printer->out, json_string(convert_to_utf8(&arena, bytes, length)));
    }
}

static void append_json_entry(struct printer *printer, const struct trace_entry *entry)
{
    const struct trace_text text = trace_format_entry(printer->formatter, entry, &printer->message);
    struct text_buffer *lines = &printer->lines;
    char time[TRACE_TIME_LENGTH];
    append_string(lines, "\n    {\"time\": ");
    append_json_string(printer, trace_write_time(printer->formatter->trace, entry->ticks, time) ? time : nullptr,
                       sizeof time);
    append_string(lines, ", \"thread\": \"0x");
    append_hex(lines, entry->record->thread, 1);
    append_string(lines, "\", \"id\": ");
    append_json_string(printer, text.id, strlen(text.id));
    append_string(lines, ", \"type\": ");
    append_json_string(printer, text.type, strlen(text.type ?: ""));
    append_string(lines, ", \"text\": ");
    append_json_string(printer, text.message, text.message_length);
    append_string(lines, ", \"argument_bytes\": ");
    append_decimal(lines, entry->arguments_size);
    append_string(lines, "}");
}

static void add_header_members(json_t *result, const struct trace_formatter *formatter)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const struct trace *trace = formatter->trace;
    json_t *options = json_array(), *threads = json_array();
    FOR_EACH(option, trace->options)
        json_array_append_new(options, json_string_or_null(get_shown_option(formatter, *option, &arena)));
    FOR_EACH(record, trace->records) {
        const char *name = get_new_thread_name(formatter, record, &arena);
        if (name)
            json_array_append_new(threads, json_pack("{soso}", "address", json_address(record->thread), "name",
                                                     json_string_or_null(name)));
    }
    json_object_update_new(result, json_pack("{sosososo}", "service_level", json_string_or_null(trace->service_level),
                                             "start_time_ms", json_count(trace->start_ms), "options", options,
                                             "threads", threads));
}

void trace_print_json(FILE *out, struct trace_formatter *formatter, json_t *result)
{
    SCOPED(printer_deinit) struct printer printer = {.out = out, .formatter = formatter};
    trace_merger_init(&printer.merger, formatter->trace, (struct j9t_number){0});
    add_header_members(result, formatter);
    fputs("{\n", out);
    const char *name;
    json_t *value;
    json_object_foreach(result, name, value) {
        fprintf(out, "  \"%s\": ", name);
        print_json_value(out, json_incref(value));
        fputs(",\n", out);
    }
    fputs("  \"entries\": [", out);
    for (struct trace_entry entry; read_next_entry(&printer, &entry);) {
        if (printer.merger.entry_count > 1)
            append_string(&printer.lines, ",");
        append_json_entry(&printer, &entry);
    }
    json_t *diagnostics = json_array();
    FOR_EACH(diagnostic, formatter->trace->diagnostics->list)
        json_array_append_new(diagnostics, diagnostic_to_json(diagnostic));
    if (!formatter->include_sensitive)
        mask_json_credentials(diagnostics);
    fputs("\n  ],\n  \"diagnostics\": ", out);
    print_json_value(out, diagnostics);
    fputs("\n}\n", out);
}
