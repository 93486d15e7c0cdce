#include "logs/log_reader.h"

#include "logs/console_parser.h"
#include "logs/quoted_report.h"
#include "logs/scanner.h"
#include "util/text.h"

#include <string.h>

/* The JVM's console lines are short. Of a longer one, the part around the JVM's text is read. */
constexpr size_t MAX_CONSOLE_LINE_LENGTH = 4096;
constexpr size_t MAX_PREFIX_LENGTH = 1024;
constexpr size_t TAIL_LINE_LENGTH = 256;

/* Every part of a javacore that says something by itself has one of these. */
static const char *const javacore_keys[] = {
    "0SECTION   ",   "1TISIGINFO ",   "1TIDATETIME",    "1CIJAVAVERS",    "1XHEXCPCODE",
    "1XHEXCPMODULE", "1XMCURTHDIN",   "1LKDEADLOCK",    "1LKMONPOOLDUMP", "3LKMONOBJECT",
    "3XMTHREADINFO", "4XESTACKTRACE", "4XENATIVESTACK", "3XEHSTTYPE ",    nullptr,
};

struct log {
    struct console console;
    struct javacore javacore;
    struct quoted_report quoted_report;
    struct log_reader *reader;
    const char *path;
    char tail[2 * (TAIL_LINE_LENGTH + 1)]; /* the ends of the last two lines */
    struct log_result result;
};

void log_reader_init(struct log_reader *reader, struct arena *arena, bool include_sensitive)
{
    reader->arena = arena;
    reader->lists_classes = false;
    reader->javacore_cache = (struct javacore_cache){};
    reader->include_sensitive = include_sensitive;
    reader->matcher = (struct regex_matcher){0};
    memset(&reader->prefilter, 0, sizeof reader->prefilter);
    add_console_keys(&reader->prefilter);
    add_report_keys(&reader->prefilter);
    prefilter_add_keys(&reader->prefilter, javacore_keys);
}

void log_reader_deinit(struct log_reader *reader)
{
    regex_matcher_deinit(&reader->matcher);
    javacore_cache_deinit(&reader->javacore_cache);
}

static struct record *create_record(const struct log *log, struct j9t_source source)
{
    struct record *record = ARENA_NEW(log->reader->arena, struct record, 1);
    source.path = log->path;
    PUSH(log->reader->arena, record->incident.sources, source);
    return record;
}

static struct record *add_console_record(struct console *console)
{
    struct log *log = (struct log *)console;
    struct record *record =
        create_record(log, (struct j9t_source){.kind = J9T_SOURCE_LOG, .line = J9T_KNOWN(console->line_number)});
    return *PUSH(log->reader->arena, log->result.records, record);
}

static void end_javacore(struct log *log)
{
    struct record *record = log->javacore.record;
    if (!javacore_finish(&log->javacore))
        return;
    /* An excerpt that does not say why it was written belongs to the failure that the same file quotes. */
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an open javacore has a record. */
    if (record->incident.failure.kind == J9T_FAILURE_UNDETERMINED && !record->incident.vm.pid.known &&
        log->result.records.count)
        record->first_of_jvm = log->result.records.items[log->result.records.count - 1];
    PUSH(log->reader->arena, log->result.records, record);
}

static void read_console_line(struct log *log, const struct line *line, bool is_quoted)
{
    char *text = line->text;
    if (line->length > MAX_CONSOLE_LINE_LENGTH) {
        const char *key = prefilter_find(&log->reader->prefilter, text, text + line->length);
        if (!key)
            return;
        text += (size_t)(key - text) - min_u64((size_t)(key - text), MAX_PREFIX_LENGTH);
        text[strnlen(text, MAX_CONSOLE_LINE_LENGTH)] = '\0';
    }
    if (parse_console_line(&log->console, &log->reader->prefilter, text, is_quoted) && is_quoted)
        log->quoted_report.format = nullptr;
}

static void read_line(struct log *log, const struct line *line)
{
    /* Distances are counted in lines that were read, which also holds for a log that was reversed. */
    log->console.tracker.line += max_u64(distance_u64(line->number, log->console.line_number), 1);
    log->console.line_number = line->number;
    const bool is_quoted = is_report_line(&log->quoted_report, &log->reader->matcher, line->text);
    const char *tagged = is_quoted ? nullptr : find_javacore_tag(line->text);
    if (tagged && starts_javacore(&log->javacore, tagged)) {
        end_javacore(log);
        log->javacore.record = create_record(log, (struct j9t_source){.kind = J9T_SOURCE_JAVACORE});
    }
    if (!tagged || !log->javacore.record) {
        read_console_line(log, line, is_quoted);
        return;
    }
    javacore_read_line(&log->javacore, tagged);
    if (log->javacore.state.has_end)
        end_javacore(log);
}

static const char *get_line_end(const struct line *line)
{
    const size_t length = strlen(line->text);
    return line->text + length - min_u64(length, TAIL_LINE_LENGTH);
}

static void read_lines(struct log *log, struct line_buffer *buffer)
{
    normalize_lines(buffer, &log->reader->matcher);
    FOR_EACH(line, buffer->lines)
        read_line(log, line);
    const size_t count = buffer->lines.count;
    if (count)
        snprintf(log->tail, sizeof log->tail, "%s\n%s", count > 1 ? get_line_end(&buffer->lines.items[count - 2]) : "",
                 log->quoted_report.format ? "" : get_line_end(&buffer->lines.items[count - 1]));
    line_buffer_clear(buffer);
}

static void add_repair_diagnostics(struct arena *arena, const struct line_buffer *buffer, const record_list *records)
{
    const char *unwrapped =
        arena_printf(arena, "The log's lines were wrapped at %zu columns, and have been joined.", buffer->wrap_width);
    FOR_EACH(record, *records) {
        if (buffer->wrap_width)
            PUSH(arena, (*record)->incident.diagnostics,
                 (struct j9t_diagnostic){.code = "log-unwrapped", .message = unwrapped});
        if (buffer->was_reversed)
            PUSH(arena, (*record)->incident.diagnostics,
                 (struct j9t_diagnostic){.code = "log-reversed",
                                         .message =
                                             "The log lists its newest lines first, and has been read in reverse."});
    }
}

struct log_result read_log(struct log_reader *reader, struct byte_source *source, const char *path)
{
    struct log log = {
        .console = {.matcher = &reader->matcher,
                    .arena = reader->arena,
                    .include_sensitive = reader->include_sensitive,
                    .tracker = {.arena = reader->arena},
                    .add_record = add_console_record},
        .javacore = {.matcher = &reader->matcher,
                     .arena = reader->arena,
                     .cache = &reader->javacore_cache,
                     .include_sensitive = reader->include_sensitive,
                     .lists_classes = reader->lists_classes},
        .reader = reader,
        .path = path,
    };
    SCOPED(scanner_deinit) struct scanner scanner;
    scanner_init(&scanner, source, &reader->prefilter);
    struct line_buffer lines = {0};
    while (!log.result.is_over_limit && scanner_next(&scanner, &lines)) {
        read_lines(&log, &lines);
        const bool is_plain = !lines.wrap_width && !lines.was_reversed && !log.quoted_report.format;
        scanner.javacore = is_plain && log.javacore.record ? &log.javacore : nullptr;
        log.result.is_over_limit = log.result.records.count > MAX_RECORDS_PER_LOG;
    }
    end_javacore(&log);
    finish_console(&log.console, log.tail, &log.result.records);
    add_repair_diagnostics(reader->arena, &lines, &log.result.records);
    log.result.has_jvm_text = log.console.has_jvm_text || log.result.records.count;
    log.result.has_own_report = log.quoted_report.was_found || scanner.reader.has_own_report;
    log.result.error = scanner.reader.error;
    if (scanner.reader.decoder.unsupported_encoding)
        error_set(&log.result.error, ERROR_UNSUPPORTED, "iconv cannot convert from %s on this system",
                  scanner.reader.decoder.unsupported_encoding);
    FOR_EACH(record, log.result.records) {
        (*record)->incident.sources.items[0].line.known &= !scanner.reader.has_changed_line_numbers;
    }
    console_deinit(&log.console);
    return log.result;
}
