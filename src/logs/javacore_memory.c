/* The NATIVEMEMINFO and MEMINFO sections of a javacore, and the container's memory in ENVINFO. */
#include "logs/javacore_parts.h"

#include "model/native_memory.h"
#include "util/text.h"

#include <ctype.h>

static constexpr size_t MAX_CATEGORY_COUNT = 1024;

static struct j9t_native_memory *get_memory(struct javacore *javacore)
{
    if (!javacore->state.memory)
        javacore->state.memory = ARENA_NEW(javacore->arena, struct j9t_native_memory, 1);
    return javacore->state.memory;
}

static uint64_t parse_grouped_number(const struct regex_matcher *matcher, size_t group)
{
    uint64_t value = 0;
    for (const char *at = regex_get_group_start(matcher, group); at < regex_get_group_end(matcher, group); at++)
        value = isdigit((uint8_t)*at) ? value * 10 + (uint64_t)(*at - '0') : value;
    return value;
}

/* "|  +--Classes: 4,199,632 bytes / 132 allocations". */
static void parse_category(struct javacore *javacore, const char *text, uint32_t depth)
{
    struct j9t_native_memory *memory = get_memory(javacore);
    if (memory->categories.count < MAX_CATEGORY_COUNT &&
        regex_match(javacore->matcher,
                    "^[| ]*(?:\\+--)?([\\w ()<./-]{1,64}): ([\\d,]{1,24}) bytes / ([\\d,]{1,24}) alloc", text))
        PUSH(javacore->arena, memory->categories,
             (struct j9t_memory_category){.name = regex_copy_group(javacore->matcher, 1, javacore->arena),
                                          .depth = depth,
                                          .bytes = parse_grouped_number(javacore->matcher, 2),
                                          .allocations = parse_grouped_number(javacore->matcher, 3)});
}

#define DEFINE_CATEGORY_PARSER(level)                                               \
    static void parse_category_##level(struct javacore *javacore, const char *text) \
    {                                                                               \
        parse_category(javacore, text, (level) - 1);                                \
    }
DEFINE_CATEGORY_PARSER(1)
DEFINE_CATEGORY_PARSER(2)
DEFINE_CATEGORY_PARSER(3)
DEFINE_CATEGORY_PARSER(4)
DEFINE_CATEGORY_PARSER(5)
DEFINE_CATEGORY_PARSER(6)
DEFINE_CATEGORY_PARSER(7)

/* "Memory Limit : 536870912 bytes", or "Memory Limit : Not Set" */
static void parse_cgroup_value(struct javacore *javacore, const char *text)
{
    if (!regex_match(javacore->matcher, "^Memory (?:(Limit)|(Usage)|(Max Usage)) : (\\d{1,18}) bytes", text))
        return;
    struct j9t_native_memory *memory = get_memory(javacore);
    const struct j9t_number value = parse_group_number(javacore->matcher, 4, 10);
    if (regex_is_group_set(javacore->matcher, 1))
        memory->container_limit = value;
    else if (regex_is_group_set(javacore->matcher, 2))
        memory->container_usage = value;
    else
        memory->container_peak = value;
}

static struct j9t_number parse_size(const char *text)
{
    const char *digits = skip_label(text);
    return (struct j9t_number){isdigit((uint8_t)*digits) != 0, strtoull(digits, nullptr, 10)};
}

static void parse_heap_total(struct javacore *javacore, const char *text)
{
    get_memory(javacore)->heap_committed_bytes = parse_size(text);
}

static void parse_segment_type(struct javacore *javacore, const char *text)
{
    javacore->state.is_in_code_cache = starts_with(text, "JIT Code Cache");
}

static void parse_segment_use(struct javacore *javacore, const char *text)
{
    if (javacore->state.is_in_code_cache)
        get_memory(javacore)->code_cache_used_bytes = parse_size(text);
}

static void finish_memory(struct javacore *javacore)
{
    struct j9t_native_memory *memory = javacore->state.memory;
    if (!memory || !memory->categories.count)
        return;
    derive_native_memory(memory, javacore->arena);
    javacore->record->incident.native_memory = memory;
}

static const struct javacore_tag tags[] = {
    {"1MEMUSER", parse_category_1},     {"2MEMUSER", parse_category_2},      {"3MEMUSER", parse_category_3},
    {"4MEMUSER", parse_category_4},     {"5MEMUSER", parse_category_5},      {"6MEMUSER", parse_category_6},
    {"7MEMUSER", parse_category_7},     {"3CICGRPINFO", parse_cgroup_value}, {"1STHEAPTOTAL", parse_heap_total},
    {"1STSEGTYPE", parse_segment_type}, {"1STSEGINUSE", parse_segment_use},  {},
};

const struct javacore_part javacore_memory_part = {.tags = tags, .finish = finish_memory};
