#include "shell/command.h"

#include "dump/address_lookup.h"

#include <signal.h>
#include <strings.h>

enum { CHECKS_PER_POLL = 64, SHORT_TEXT = 512 };

static void print_with_tabs(FILE *out, char *text)
{
    for (char *tab; (tab = strchr(text, '\t')); text = tab + 1) {
        *tab = '\0';
        print_escaped(out, text);
        fputc_unlocked('\t', out);
    }
    print_escaped(out, text);
}

__attribute__((format(printf, 2, 0))) static void put_values(struct shell *shell, const char *format, va_list values)
{
    char buffer[SHORT_TEXT];
    va_list again;
    va_copy(again, values);
    const size_t length = (size_t)vsnprintf(buffer, sizeof buffer, format, values);
    char *text = length < sizeof buffer ? buffer : arena_vprintf(shell->arena, format, again);
    va_end(again);
    const size_t before = strspn(format, "\n");
    size_t after = 0;
    for (const char *end = strchr(format, '\0'); end > format + before && end[-1] == '\n'; end--)
        after++;
    text[strlen(text) - after] = '\0';
    if (before)
        fwrite(format, 1, before, shell->out);
    print_with_tabs(shell->out, text + before);
    if (after)
        fwrite(strchr(format, '\0') - after, 1, after, shell->out);
}

void shell_printf(struct shell *shell, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    put_values(shell, format, values);
    va_end(values);
}

void shell_print_line(struct shell *shell, const char *format, ...)
{
    if (!should_continue(shell))
        return;
    va_list values;
    va_start(values, format);
    put_values(shell, format, values);
    va_end(values);
    end_line(shell);
}

void end_line(struct shell *shell)
{
    fputc_unlocked('\n', shell->out);
}

bool should_continue(struct shell *shell)
{
    sigset_t pending;
    if (++shell->checks % CHECKS_PER_POLL == 0 && sigpending(&pending) == 0 && sigismember(&pending, SIGINT))
        shell->is_interrupted = true;
    return !shell->is_interrupted && !ferror_unlocked(shell->out);
}

struct arena *begin_scratch(struct shell *shell)
{
    struct arena *outer = shell->arena;
    shell->arena = xcalloc(1, sizeof *shell->arena);
    return outer;
}

void end_scratch(struct shell *shell, struct arena *outer)
{
    arena_deinit(shell->arena);
    free(shell->arena);
    shell->arena = outer;
}

bool check_read(struct shell *shell, const struct reader *reader)
{
    return reader->status == READ_OK || SHELL_FAIL(shell, "%s: %s", shell->name, reader_failure(reader, shell->arena));
}

const char *fault_text(struct shell *shell, const struct reader *reader)
{
    if (reader->status == READ_REMOVED)
        return "<removed by shrink>";
    return TEXT(shell, "<FAULT: %s>", reader_failure(reader, shell->arena));
}

bool refuse_address(struct shell *shell, uint64_t address, const char *what)
{
    struct reader reader = reader_of(shell->vm->core);
    read_u8(&reader, address);
    if (reader.status != READ_OK)
        return SHELL_FAIL(shell, "no %s can be read: %s", what, reader_failure(&reader, shell->arena));
    return SHELL_FAIL(shell, "there is no %s at " HEX ", which is: %s", what, address,
                      lookup_address(shell->dump, address).description ?: "unknown");
}

const char *grouped(struct shell *shell, uint64_t number)
{
    const char *tail = "";
    for (; number >= 1000; number /= 1000)
        tail = TEXT(shell, ",%03" PRIu64 "%s", number % 1000, tail);
    return TEXT(shell, "%" PRIu64 "%s", number, tail);
}

double real_of_bits(uint64_t bits, size_t size)
{
    const uint32_t low_bits = (uint32_t)bits;
    float narrow;
    double wide;
    memcpy(&narrow, &low_bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return size == sizeof narrow ? narrow : wide;
}

const char *word_at(const struct shell *shell, size_t index)
{
    return index < shell->words.count ? shell->words.items[index] : nullptr;
}

bool word_is(const struct shell *shell, size_t index, const char *text)
{
    return index < shell->words.count && strcasecmp(shell->words.items[index], text) == 0;
}

j9t_texts split_text(struct shell *shell, const char *text, char separator)
{
    j9t_texts parts = {0};
    do {
        const size_t length = strcspn(text, (char[]){separator, '\0'});
        PUSH(shell->arena, parts, arena_strndup(shell->arena, text, length));
        text += length;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn stops at the terminator. */
    } while (*text++);
    return parts;
}

j9t_texts comma_list(struct shell *shell, size_t first)
{
    const char *joined = word_at(shell, first) ?: "";
    for (size_t i = first + 1; word_at(shell, i) && (ends_with(joined, ",") || *word_at(shell, i) == ','); i++)
        joined = TEXT(shell, "%s%s", joined, word_at(shell, i));
    return split_text(shell, joined, ',');
}

const char *wildcard_pattern(struct arena *arena, const char *text)
{
    char *pattern = ARENA_NEW(arena, char, 2 * strlen(text) + 1), *end = pattern;
    for (; *text; *end++ = *text++)
        if (strchr("[?\\", *text))
            *end++ = '\\';
    return pattern;
}

static struct field_access named(const struct shell *shell, const char *type, const char *field)
{
    const struct layout *layout = &shell->vm->layout;
    return layout_find(layout, layout_type(layout, type), field, shell->vm->objects.reference_size);
}

uint64_t get_named(struct shell *shell, struct reader *reader, uint64_t base, const char *type, const char *field)
{
    return read_field(reader, base, named(shell, type, field));
}

uint64_t at_named(struct shell *shell, uint64_t base, const char *type, const char *field)
{
    return field_address(base, named(shell, type, field));
}

bool has_named(const struct shell *shell, const char *type, const char *field)
{
    return named(shell, type, field).size != 0;
}

const struct crash *shell_crash(struct shell *shell)
{
    if (!shell->crash) {
        struct crash *crash = ARENA_NEW(shell->vm->arena, struct crash, 1);
        *crash = read_crash(shell->vm);
        shell->crash = crash;
    }
    return shell->crash;
}
