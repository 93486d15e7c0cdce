#pragma once

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
/* Calls `release` with the variable's address when it leaves scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* For qsort and bsearch. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* `unit` is a power of two. */
static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

/* For hot loops, and for any function that only prefetches: GCC drops a call that seems to have no effect. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* Compiles a hot function a second time, for CPUs with bit-counting and vector instructions. The loader picks one. */
#ifdef __x86_64__
#define MULTIVERSIONED __attribute__((target_clones("default", "arch=x86-64-v3")))
#else
#define MULTIVERSIONED
#endif
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
