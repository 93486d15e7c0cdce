#include "util/pages.h"

#include "util/error.h"
#include "util/parallel.h"

#include <stdckdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr size_t HUGE_PAGE_SIZE = 2 << 20;
/* Smaller arrays would waste much of a huge page. */
constexpr size_t MIN_HUGE_MAPPING_SIZE = 2 * HUGE_PAGE_SIZE;
/* Arrays that lie a power of two apart evict each other from the cache, so each starts at one of several offsets. */
constexpr size_t STAGGER_STEP = 4096 + 64;
constexpr unsigned STAGGER_BITS = 6;

/* Precedes the array. */
struct mapping_header {
    size_t size;
    size_t offset;       /* of the header in the mapping */
    uint8_t padding[48]; /* so that the array starts a cache line */
};

static void *finish_mapping(char *mapping, struct mapping_header header)
{
    if (mapping == MAP_FAILED)
        exit_out_of_memory();
    struct mapping_header *stored = (void *)(mapping + header.offset);
    *stored = header;
    if (header.size >= MIN_HUGE_MAPPING_SIZE)
        madvise(mapping, header.size, MADV_HUGEPAGE);
    return stored + 1;
}

void *pages_alloc(size_t count, size_t size)
{
    size_t total;
    if (ckd_mul(&total, count, size) || total > SIZE_MAX / 2)
        exit_out_of_memory();
    struct mapping_header header = {.size = total + sizeof header};
    const bool is_huge = header.size >= MIN_HUGE_MAPPING_SIZE;
    /* Linux aligns a mapping to huge pages only if its size is a multiple of theirs. */
    if (is_huge)
        header.size = round_up(header.size + (STAGGER_STEP << STAGGER_BITS), HUGE_PAGE_SIZE);
    char *mapping =
        mmap(nullptr, header.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (is_huge)
        header.offset = ((uintptr_t)mapping * UINT64_C(0x9e3779b97f4a7c15) >> (64 - STAGGER_BITS)) * STAGGER_STEP;
    return finish_mapping(mapping, header);
}

void *pages_grow(void *pages)
{
    struct mapping_header *header = (struct mapping_header *)pages - 1;
    const struct mapping_header grown = {.size = 2 * header->size, .offset = header->offset};
    return finish_mapping(mremap((char *)header - header->offset, header->size, grown.size, MREMAP_MAYMOVE), grown);
}

void pages_free(void *pages)
{
    if (!pages)
        return;
    struct mapping_header *header = (struct mapping_header *)pages - 1;
    munmap((char *)header - header->offset, header->size);
}

struct page_span {
    char *start;
    size_t count;
};

/* Tests the last base page, since an array is written from its start. */
static bool is_resident(char *huge_page)
{
    const size_t page_size = (size_t)getpagesize();
    unsigned char status = 0;
    return mincore(huge_page + HUGE_PAGE_SIZE - page_size, page_size, &status) == 0 && status & 1;
}

static void zero_page(void *context, size_t index, size_t)
{
    memset((char *)context + index * HUGE_PAGE_SIZE, 0, HUGE_PAGE_SIZE);
}

/* The aligned huge pages of the array's mapping. */
static struct page_span get_whole_pages(const struct mapping_header *header)
{
    char *mapping = (char *)header - header->offset;
    const size_t skipped_size = -(uintptr_t)mapping % HUGE_PAGE_SIZE;
    return (struct page_span){mapping + skipped_size, header->size < MIN_HUGE_MAPPING_SIZE
                                                          ? 0
                                                          : (header->size - skipped_size) / HUGE_PAGE_SIZE};
}

void *pool_alloc(struct page_pool *pool, size_t count, size_t size)
{
    struct mapping_header *stored = (struct mapping_header *)pages_alloc(count, size) - 1;
    const struct mapping_header header = *stored;
    const struct page_span span = get_whole_pages(stored);
    const size_t moved_count = min_u64(span.count, pool->pages.count);
    for (size_t i = 0; i < moved_count; i++)
        if (mremap(pool->pages.items[--pool->pages.count], HUGE_PAGE_SIZE, HUGE_PAGE_SIZE,
                   MREMAP_MAYMOVE | MREMAP_FIXED, span.start + i * HUGE_PAGE_SIZE) == MAP_FAILED)
            exit_out_of_memory();
    if (moved_count)
        run_in_parallel(moved_count, zero_page, span.start);
    *stored = header;
    return stored + 1;
}

/* Takes the mapping from its huge page `first` on, and returns the size that is left. */
static size_t take_pages(struct page_pool *pool, const struct mapping_header *header, size_t first)
{
    char *mapping = (char *)header - header->offset, *end = mapping + header->size;
    const struct page_span span = get_whole_pages(header);
    if (first >= span.count)
        return header->size;
    char *start = span.start + first * HUGE_PAGE_SIZE, *page = start;
    for (size_t i = first; i < span.count && is_resident(page); i++, page += HUGE_PAGE_SIZE)
        PUSH(&pool->arena, pool->pages, page);
    if (page < end)
        munmap(page, (size_t)(end - page));
    return (size_t)(start - mapping);
}

void pool_free(struct page_pool *pool, void *pages)
{
    if (!pages)
        return;
    const struct mapping_header *header = (struct mapping_header *)pages - 1;
    char *mapping = (char *)header - header->offset;
    const size_t left_size = take_pages(pool, header, 0);
    if (left_size)
        munmap(mapping, left_size);
}

void pool_shrink(struct page_pool *pool, void *pages, size_t size)
{
    if (!pages)
        return;
    struct mapping_header *header = (struct mapping_header *)pages - 1;
    header->size = take_pages(pool, header, (header->offset + sizeof *header + size) / HUGE_PAGE_SIZE + 1);
}

void page_pool_deinit(struct page_pool *pool)
{
    while (pool->pages.count)
        munmap(pool->pages.items[--pool->pages.count], HUGE_PAGE_SIZE);
    arena_deinit(&pool->arena);
    *pool = (struct page_pool){};
}
