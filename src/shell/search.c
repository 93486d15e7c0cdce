/* find, findptr and findnext. */
#include "shell/command.h"
#include "shell/memory.h"
#include "shell/table.h"

#include <strings.h>

enum { PIECE = 1 << 20, USUAL_BYTES = 256, MAX_MATCH_COUNT = 1 << 20 };

/* The first match that starts from `from` to `last`, in one extent. Its end may lie in the next. */
static bool find_in_piece(struct shell *shell, const struct extent *extent, uint64_t from, uint64_t last,
                          uint64_t *found_ret)
{
    const struct memory_search *search = &shell->search;
    const uint64_t end = min_u64(extent->size, last - extent->address + search->size);
    uint64_t offset = from - extent->address;
    for (const uint8_t *at; (at = memmem(extent->bytes + offset, end - offset, search->pattern, search->size));
         offset++) {
        offset = (uint64_t)(at - extent->bytes);
        *found_ret = extent->address + offset;
        if (*found_ret % search->alignment == 0)
            return true;
    }
    for (offset = max_u64(offset, end - min_u64(end, search->size - 1)); offset <= last - extent->address; offset++) {
        uint8_t bytes[LONGEST_PATTERN];
        struct reader reader = reader_of(shell->vm->core);
        *found_ret = extent->address + offset;
        if (*found_ret % search->alignment == 0 && read_bytes(&reader, *found_ret, search->size, bytes) &&
            memcmp(bytes, search->pattern, search->size) == 0)
            return true;
    }
    return false;
}

static bool find_in_extent(struct shell *shell, const struct extent *extent, uint64_t *found_ret)
{
    struct memory_search *search = &shell->search;
    const uint64_t last = min_u64(search->last, extent->address + extent->size - 1);
    for (uint64_t from = max_u64(search->next, extent->address); from <= last && should_continue(shell);
         from += PIECE) {
        if (find_in_piece(shell, extent, from, from + min_u64(last - from, PIECE - 1), found_ret)) {
            search->next = *found_ret + 1;
            return search->next != 0;
        }
        if (last - from < PIECE)
            break;
    }
    return false;
}

bool run_findnext(struct shell *shell)
{
    const struct memory_search *search = &shell->search;
    if (!search->size)
        return SHELL_FAIL(shell, "findnext requires an earlier find");
    uint64_t matches = 0, found;
    FOR_EACH(extent, shell->vm->core->extents)
        while (matches < search->most_matches && find_in_extent(shell, extent, &found))
            shell_print_line(shell, "#%" PRIu64 ": " HEX, matches++, found);
    if (!matches) {
        shell_print_line(shell, "No matches found.");
        return true;
    }
    const struct extent *extent = core_extent_at(shell->vm->core, found = search->next - 1);
    return print_hexdump(shell, found, min_u64(search->shown_bytes, extent->size - (found - extent->address)));
}

static bool start_search(struct shell *shell, struct memory_search search, const j9t_texts *parts)
{
    search.last = UINT64_MAX;
    search.shown_bytes = USUAL_BYTES;
    search.most_matches = 1;
    uint64_t *const values[] = {&search.next, &search.last, &search.alignment, &search.shown_bytes,
                                &search.most_matches};
    if (parts->count > COUNT_OF(values) + 1)
        return SHELL_FAIL(shell, "a search has at most six parts; give a pattern with commas as 0xBYTES");
    for (size_t i = 1; i < parts->count; i++)
        if (*parts->items[i] && !parse_number(shell, parts->items[i], i < 3 ? 16 : 10, values[i - 1]))
            return false;
    if (!search.size || !search.most_matches || search.most_matches > MAX_MATCH_COUNT)
        return SHELL_FAIL(shell, "a search needs a pattern, and lists 1 to %d matches", MAX_MATCH_COUNT);
    search.alignment = search.alignment ?: 1;
    shell->search = search;
    return run_findnext(shell);
}

bool run_find(struct shell *shell)
{
    const char *line = word_at(shell, 0);
    for (size_t i = 1; i < shell->words.count; i++)
        line = TEXT(shell, "%s%s%s", line, ends_with(line, ",") ? "" : " ", word_at(shell, i));
    const j9t_texts parts = split_text(shell, line, ',');
    const bool is_hex = strncasecmp(parts.items[0], "0x", 2) == 0;
    const char *text =
        is_hex ? TEXT(shell, "%s%s", strlen(parts.items[0]) % 2 ? "0" : "", parts.items[0] + 2) : parts.items[0];
    struct memory_search search = {.size = strlen(text) / (is_hex ? 2 : 1)};
    if (search.size > LONGEST_PATTERN)
        return SHELL_FAIL(shell, "a pattern may have at most %d bytes", LONGEST_PATTERN);
    for (size_t i = 0; i < search.size; i++) {
        uint64_t byte = (uint8_t)text[i];
        if (is_hex && !parse_number(shell, TEXT(shell, "0x%.2s", text + 2 * i), 16, &byte))
            return SHELL_FAIL(shell, "'%s' is not a hexadecimal byte string", parts.items[0]);
        search.pattern[i] = (uint8_t)byte;
    }
    return start_search(shell, search, &parts);
}

bool run_findptr(struct shell *shell)
{
    const j9t_texts parts = comma_list(shell, 0);
    uint64_t value;
    if (!parse_number(shell, parts.items[0], 16, &value))
        return false;
    /* A value that fits in 32 bits may be a compressed reference, or an object's class slot. */
    const size_t size = value > UINT32_MAX ? SLOT : shell->vm->objects.reference_size;
    struct memory_search search = {.size = size, .alignment = size};
    for (size_t i = 0; i < size; i++)
        search.pattern[shell->vm->core->big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
    return start_search(shell, search, &parts);
}
