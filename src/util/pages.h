/* Arrays with an item for each object of a heap. They start as zeros, and cost memory only where they are written. */
#pragma once

#include "util/arena.h"

#include <stddef.h>
#include <stdint.h>

/* Running out of address space ends the program. */
void *pages_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
/* Doubles the array without copying it. It may move. */
void *pages_grow(void *pages) __attribute__((returns_nonnull));
/* Unmaps the memory immediately. nullptr is allowed. */
void pages_free(void *pages);

/* Memory that one array hands to the next: zeroing it takes a tenth of the time of a page fault. Starts as {}. */
struct page_pool {
    struct arena arena;
    LIST(char *) pages; /* each of HUGE_PAGE_SIZE bytes */
};

/* Like pages_alloc, but it takes memory from `pool` first. The array cannot grow. */
void *pool_alloc(struct page_pool *pool, size_t count, size_t size) __attribute__((returns_nonnull));
/* Like pages_free, but `pool` keeps the array's memory, as far as it was written. */
void pool_free(struct page_pool *pool, void *pages);
/* The same for the memory after the first `size` bytes of the array. */
void pool_shrink(struct page_pool *pool, void *pages, size_t size);
void page_pool_deinit(struct page_pool *pool);

/* Returns the bytes that this process can still allocate, by the limits of the machine, its cgroup and its rlimits. */
uint64_t get_available_memory(void);
/* The cgroup's part of that. `membership_path` is /proc/self/cgroup, and `root` is /sys/fs/cgroup. */
uint64_t get_cgroup_headroom(const char *membership_path, const char *root);
