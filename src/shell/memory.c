/* Raw memory: !j9x, hexdump and x/. */
#include "shell/memory.h"

#include "dump/address_lookup.h"
#include "shell/command.h"
#include "shell/native.h"
#include "shell/table.h"

#include <ctype.h>

enum { MOST_BYTES = 16 << 20, ROW_BYTES = 16, MOST_COLUMNS = 64, J9X_BYTES = 32, HEXDUMP_BYTES = 256 };

/* A display goes on over what is absent. */
struct display {
    struct shell *shell;
    struct reader first_failure;
    bool has_read;
};

static bool read_word(struct display *display, uint64_t address, size_t size, uint64_t *value_ret)
{
    struct reader reader = reader_of(display->shell->vm->core);
    *value_ret = read_integer(&reader, address, size);
    display->has_read |= reader.status == READ_OK;
    return reader.status == READ_OK || reader_fail(&display->first_failure, reader.status, reader.failed_at);
}

/* Only a shrunk core has holes among its bytes. Elsewhere the first absent row ends the display. */
static bool display_goes_on(const struct display *display)
{
    const enum read_status status = display->first_failure.status;
    return (status == READ_OK || status == READ_REMOVED) && should_continue(display->shell);
}

static bool finish_display(const struct display *display)
{
    if (!display->has_read || display->first_failure.status != READ_REMOVED)
        return check_read(display->shell, &display->first_failure);
    shell_print_line(display->shell, "Question marks stand for bytes that shrink removed.");
    return true;
}

static bool can_show(struct shell *shell, uint64_t address, uint64_t size)
{
    struct reader reader = reader_of(shell->vm->core);
    read_u8(&reader, address);
    if (size > MOST_BYTES)
        return SHELL_FAIL(shell, "at most %d MiB are shown at once", MOST_BYTES >> 20);
    return reader.status == READ_REMOVED || check_read(shell, &reader);
}

static char *write_word(struct display *display, char *end, uint64_t address, size_t size)
{
    uint64_t value;
    const bool is_read = read_word(display, address, size, &value);
    for (size_t digit = 2 * size; digit-- > 0;)
        *end++ = (char)(is_read ? "0123456789abcdef"[value >> 4 * digit & 0xf] : '?');
    return end;
}

static void write_characters(struct display *display, char *end, uint64_t address, uint64_t size)
{
    for (uint64_t i = 0, byte; i < size; i++)
        *end++ = (char)(!read_word(display, address + i, 1, &byte) ? '?' : byte >= ' ' && byte <= '~' ? byte : '.');
    *end = '\0';
}

static bool print_words(struct shell *shell, uint64_t address, uint64_t size, size_t width, size_t columns)
{
    struct display display = {shell, reader_of(shell->vm->core), false};
    for (uint64_t done = 0; done < size && display_goes_on(&display); done += width * columns) {
        const uint64_t row_size = min_u64(size - done, width * columns);
        char words[MOST_COLUMNS * (2 * SLOT + 1) + 1], characters[MOST_COLUMNS * SLOT + 1], *end = words;
        for (uint64_t offset = 0; offset < row_size; offset += width, *end++ = ' ')
            end = write_word(&display, end, address + done + offset, width);
        *end = '\0';
        write_characters(&display, characters, address + done, row_size);
        shell_print_line(shell, "0x%08" PRIX64 " :  %-*s[ %s ] ", address + done, (int)(columns * (2 * width + 1)),
                         words, characters);
    }
    return finish_display(&display);
}

/* In hex unless it starts with d, and backwards if it is negative. */
static bool take_count(struct shell *shell, const char *text, uint64_t *address, uint64_t *size_ret)
{
    const bool is_backwards = *text == '-';
    text += is_backwards;
    const bool is_decimal = *text == 'd' && text[1] && !text[1 + strspn(text + 1, "0123456789")];
    if (!parse_number(shell, text + is_decimal, is_decimal ? 10 : 16, size_ret))
        return false;
    *address -= is_backwards ? *size_ret : 0;
    return true;
}

bool run_j9x(struct shell *shell)
{
    const j9t_texts parts = comma_list(shell, 0);
    const char *dots = strstr(parts.items[0], "..");
    const char *start =
        dots ? arena_strndup(shell->arena, parts.items[0], (size_t)(dots - parts.items[0])) : parts.items[0];
    const size_t options = dots ? 1 : 2;
    uint64_t address, size = J9X_BYTES, width = SLOT, columns;
    if (!parse_number(shell, start, 10, &address) || (dots && !parse_number(shell, dots + 2, 10, &size)) ||
        (!dots && parts.count > 1 && !take_count(shell, parts.items[1], &address, &size)) ||
        (parts.count > options && !parse_number(shell, parts.items[options], 10, &width)))
        return false;
    if (width != 1 && width != 2 && width != 4 && width != 8)
        return SHELL_FAIL(shell, "the word size must be 1, 2, 4 or 8");
    columns = ROW_BYTES / width;
    if (parts.count > options + 1 && !parse_number(shell, parts.items[options + 1], 10, &columns))
        return false;
    if (!columns || columns > MOST_COLUMNS)
        return SHELL_FAIL(shell, "the column count must be from 1 to %d", MOST_COLUMNS);
    if (dots && size < address)
        return SHELL_FAIL(shell, "the range ends before it starts");
    size -= dots ? address : 0;
    return can_show(shell, address, size) && print_words(shell, address, round_up(size, width), width, columns);
}

bool print_hexdump(struct shell *shell, uint64_t address, uint64_t size)
{
    if (!can_show(shell, address, size))
        return false;
    struct display display = {shell, reader_of(shell->vm->core), false};
    shell->shown = (struct shown_memory){address, size};
    end_line(shell);
    for (uint64_t done = 0; done < size && display_goes_on(&display); done += ROW_BYTES) {
        const uint64_t row_size = min_u64(size - done, ROW_BYTES);
        char bytes[3 * ROW_BYTES] = {0}, characters[ROW_BYTES + 1], *end = bytes;
        for (uint64_t i = 0; i < row_size; i++)
            end = write_word(&display, i % 4 ? end : stpcpy(end, " "), address + done + i, 1);
        write_characters(&display, characters, address + done, row_size);
        shell_print_line(shell, "%" PRIx64 ":%-36s  |%-16s|", address + done, bytes, characters);
    }
    end_line(shell);
    return finish_display(&display);
}

bool run_hexdump(struct shell *shell)
{
    uint64_t address, size = HEXDUMP_BYTES;
    return parse_number(shell, word_at(shell, 0), 16, &address) &&
           (!word_at(shell, 1) || address_word(shell, 1, &size)) && print_hexdump(shell, address, size);
}

static bool print_neighbour(struct shell *shell, uint64_t address)
{
    return shell->shown.size ? print_hexdump(shell, address, shell->shown.size)
                             : SHELL_FAIL(shell, "%s requires an earlier hexdump or find", shell->name);
}

bool run_next_block(struct shell *shell)
{
    return print_neighbour(shell, shell->shown.address + shell->shown.size);
}

bool run_previous_block(struct shell *shell)
{
    return print_neighbour(shell, shell->shown.address - shell->shown.size);
}

static void print_unit(struct display *display, uint64_t address, size_t size, char format)
{
    struct shell *shell = display->shell;
    uint64_t value;
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (!read_word(display, address, size, &value))
        shell_print_line(shell, "\t" HEX ": ?", address);
    else if (format == 'd')
        shell_print_line(shell, "\t" HEX ": %" PRId64, address, (int64_t)((value ^ sign) - sign));
    else if (format == 'x')
        shell_print_line(shell, "\t" HEX ": %0*" PRIx64, address, 2 * (int)size, value);
    else
        shell_print_line(shell, "\t" HEX "   %016" PRIx64 "   %s", address, value,
                         lookup_address(shell->dump, value).description ?: "");
}

bool run_examine(struct shell *shell)
{
    static const char UNITS[] = "bhwg";
    char *letters = nullptr;
    const char *digits = shell->name + strlen("x/");
    const uint64_t count = isdigit((unsigned char)*digits) ? strtoull(digits, &letters, 10) : 1;
    size_t size = 4;
    char format = 'x';
    for (const char *at = letters ?: digits; *at; at++) {
        const char letter = (char)tolower((unsigned char)*at), *unit = strchr(UNITS, letter);
        if (!unit && !strchr("xdki", letter))
            return SHELL_FAIL(shell, "usage: x/[COUNT][b|h|w|g](x|d|k|i) ADDRESS, or x/j");
        size = unit ? 1U << (unit - UNITS) : letter == 'k' ? SLOT : size;
        format = (char)(unit ? format : letter);
    }
    uint64_t address;
    if (!parse_number(shell, word_at(shell, 0), 16, &address))
        return false;
    if (format == 'i')
        return print_machine_code(shell, address, 0, count);
    if (!can_show(shell, address, min_u64(count, MOST_BYTES + 1) * size))
        return false;
    struct display display = {shell, reader_of(shell->vm->core), false};
    end_line(shell);
    for (uint64_t i = 0; i < count && display_goes_on(&display); i++)
        print_unit(&display, address + i * size, size, format);
    end_line(shell);
    return finish_display(&display);
}
