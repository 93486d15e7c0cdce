#include "model/stack_fold.h"

#include "util/arena.h"

#include <string.h>
#include <xxhash.h>

/* Fewer repeats than this read better as they are. */
static constexpr size_t MIN_REPEAT_COUNT = 4;
static constexpr uint32_t MAX_CYCLE_LENGTH = 256;

/* The cycle at the start of the keys that covers most of them; the shortest, if several do. */
static struct j9t_cycle find_best_cycle(const uint64_t *keys, size_t count)
{
    struct j9t_cycle best = {1, 1};
    size_t best_coverage = 0;
    for (uint32_t length = 1; length <= MAX_CYCLE_LENGTH && (size_t)length * MIN_REPEAT_COUNT <= count; length++) {
        if (best_coverage && length % best.length == 0 && length <= best_coverage / 2)
            continue;
        size_t coverage = length;
        while (coverage < count && keys[coverage] == keys[coverage - length])
            coverage++;
        if (coverage / length >= MIN_REPEAT_COUNT && coverage > best_coverage) {
            best = (struct j9t_cycle){length, (uint32_t)(coverage / length)};
            best_coverage = coverage;
        }
    }
    return best;
}

#define FOLD(stack, hash_frame)                                                                              \
    do {                                                                                                     \
        uint64_t *keys = xcalloc((stack)->count, sizeof *keys);                                              \
        for (size_t i = 0; i < (stack)->count; i++)                                                          \
            keys[i] = hash_frame(&(stack)->items[i]) + (stack)->items[i].cycle.repeats * i;                  \
        size_t kept_count = 0;                                                                               \
        for (size_t i = 0; i < (stack)->count;) {                                                            \
            const struct j9t_cycle cycle = find_best_cycle(keys + i, (stack)->count - i);                    \
            memmove((stack)->items + kept_count, (stack)->items + i, cycle.length * sizeof *(stack)->items); \
            if (cycle.repeats > 1)                                                                           \
                (stack)->items[kept_count].cycle = cycle;                                                    \
            kept_count += cycle.length;                                                                      \
            i += (size_t)cycle.length * cycle.repeats;                                                       \
        }                                                                                                    \
        (stack)->count = kept_count;                                                                         \
        free(keys);                                                                                          \
    } while (0)

static uint64_t hash_string(uint64_t seed, const char *text)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

/* The mode is left out: a recursion that was compiled half-way down is still one recursion. */
static uint64_t hash_java_frame(const struct j9t_java_frame *frame)
{
    return hash_string(hash_string(frame->line.value, frame->class_name), frame->method);
}

static uint64_t hash_native_frame(const struct j9t_native_frame *frame)
{
    return frame->pc.known ? frame->pc.value
                           : hash_string(hash_string(frame->module_offset.value, frame->module), frame->symbol);
}

void fold_java_stack(j9t_java_stack *stack)
{
    FOLD(stack, hash_java_frame);
}

void fold_native_stack(j9t_native_stack *stack)
{
    FOLD(stack, hash_native_frame);
}
