/* Memory that is freed all at once, and growing lists inside it. Running out of memory ends the program. */
#pragma once

#include "util/macros.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

/* Starts as {0}. Not for use by two threads at once. */
struct arena {
    struct arena_block *blocks;
    size_t used;
};

void arena_deinit(struct arena *arena);

/* Moves all of `source` to `target`, without changing any address. `source` is left empty. */
void arena_merge(struct arena *target, struct arena *source);

/* Zeroed. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* nullptr stays nullptr. */
char *arena_strdup(struct arena *arena, const char *text);
/* Copies exactly `length` bytes, and adds a NUL. */
char *arena_strndup(struct arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) __attribute__((returns_nonnull));
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0), returns_nonnull));

/* A list's capacity follows from its count, so its items must all have come from PUSH. Its count may be lowered. */
#define LIST(type)           \
    struct {                 \
        typeof(type) *items; \
        size_t count;        \
    }

void *arena_grow_list(struct arena *arena, void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends the item (which may be a compound literal), and returns its address. Earlier items may move. */
#define PUSH(arena, list, ...)                                                                   \
    ({                                                                                           \
        typeof(*(list).items) pushed_ = __VA_ARGS__;                                             \
        (list).items = arena_grow_list(arena, (list).items, (list).count, sizeof *(list).items); \
        (list).items[(list).count] = pushed_;                                                    \
        &(list).items[(list).count++];                                                           \
    })

/* `item` is a pointer to each item in turn. */
#define FOR_EACH(item, list) \
    for (typeof(*(list).items) *(item) = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

#define SORT(list, compare) \
    ((list).count > 1 ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)

/* calloc and reallocarray, for what is too large or too short-lived for an arena. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
