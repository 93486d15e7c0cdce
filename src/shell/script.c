#include "shell/script.h"

#include "shell/shell.h"
#include "util/encoding.h"
#include "util/text.h"

#include <errno.h>
#include <string.h>

constexpr size_t MAX_SCRIPT_SIZE = 16 << 20;

static bool run_script_line(struct script_consumer *consumer, const char *line, size_t length)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    char *text = convert_to_utf8(&arena, line, length);
    /* Text from web pages has no-break spaces, and concatenated files have byte-order marks. */
    static const char *const blanks[] = {"\u00a0", "\ufeff"};
    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        for (char *blank = text; (blank = strstr(blank, blanks[i]));)
            memset(blank, ' ', strlen(blanks[i]));
    const char *command = command_in_line(text);
    return !command || consumer->run_command(consumer, command);
}

bool run_script_text(struct script_consumer *consumer, const char *text, size_t size)
{
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        if (!run_script_line(consumer, text + start, end - start))
            return false;
    }
    return true;
}

static bool run_encoded_script(struct script_consumer *consumer, FILE *stream, struct error *error)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    char *bytes = ARENA_NEW(&arena, char, MAX_SCRIPT_SIZE);
    size_t size = fread(bytes, 1, MAX_SCRIPT_SIZE, stream);
    if (!feof(stream))
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "cannot read a UTF-16 script of %zu bytes or more", size);
    const char *text = bytes;
    if (!decode_text(&arena, &text, &size, error))
        return false;
    run_script_text(consumer, text, size);
    return true;
}

bool run_script_stream(struct script_consumer *consumer, FILE *stream, struct error *error)
{
    /* No UTF-8 has these bytes, and every UTF-16 byte-order mark starts with one. */
    if (ungetc(getc(stream), stream) >= 0xfe)
        return run_encoded_script(consumer, stream, error);
    char line[MAX_LINE_LENGTH];
    for (size_t length = 0; !feof(stream);) {
        const int byte = getc(stream);
        if (ferror(stream))
            return FAIL(error, ERROR_IO, "%s", strerror(errno));
        if (byte == '\0' || length == sizeof line)
            return FAIL(error, ERROR_WRONG_FORMAT, "not a command file: it has a NUL byte, or a line of over %zu bytes",
                        sizeof line);
        line[length++] = (char)byte;
        if (byte == '\n' || byte == '\r' || byte == EOF) {
            if (!run_script_line(consumer, line, length - 1))
                break;
            length = 0;
        }
    }
    return true;
}
