#include "util/arena.h"

#include "util/error.h"

#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_SIZE = 64 * 1024, FIRST_LIST_CAPACITY = 4 };

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) unsigned char bytes[];
};

void *xcalloc(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block)
        exit_out_of_memory();
    return block;
}

void *xreallocarray(void *block, size_t count, size_t size)
{
    void *moved = reallocarray(block, count ? count : 1, size);
    if (!moved)
        exit_out_of_memory();
    return moved;
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->used = 0;
}

void arena_merge(struct arena *target, struct arena *source)
{
    if (!source->blocks)
        return;
    struct arena_block *last = source->blocks;
    while (last->next)
        last = last->next;
    last->next = target->blocks;
    *target = *source;
    *source = (struct arena){};
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (ckd_mul(&total, count, size) || total > SIZE_MAX / 2)
        exit_out_of_memory();
    total = round_up(total, _Alignof(max_align_t));
    if (!arena->blocks || (total <= BLOCK_SIZE / 4 && total > BLOCK_SIZE - arena->used)) {
        /* Zeroed as it is used, since most scratch arenas need a small part of one block. */
        struct arena_block *block = xreallocarray(nullptr, 1, sizeof *block + BLOCK_SIZE);
        block->next = arena->blocks;
        *arena = (struct arena){.blocks = block};
    }
    if (total > BLOCK_SIZE / 4) {
        /* Second in the chain, so that the current block goes on filling. */
        struct arena_block *large = xcalloc(1, sizeof *large + total);
        large->next = arena->blocks->next;
        arena->blocks->next = large;
        return large->bytes;
    }
    arena->used += total;
    return memset(arena->blocks->bytes + arena->used - total, 0, total);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : nullptr;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = ARENA_NEW(arena, char, length + 1);
    if (length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char first_try[256];
    const int length = vsnprintf(first_try, sizeof first_try, format, arguments);
    if (length < 0)
        exit_out_of_memory();
    char *text = ARENA_NEW(arena, char, (size_t)length + 1);
    if ((size_t)length < sizeof first_try)
        memcpy(text, first_try, (size_t)length);
    else
        vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow_list(struct arena *arena, void *items, size_t count, size_t size)
{
    if (!items)
        return arena_alloc(arena, FIRST_LIST_CAPACITY, size);
    if (count < FIRST_LIST_CAPACITY || (count & (count - 1)) != 0)
        return items;
    return memcpy(arena_alloc(arena, count * 2, size), items, count * size);
}
