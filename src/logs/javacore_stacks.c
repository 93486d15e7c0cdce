#include "logs/javacore_stacks.h"

#include "logs/frames.h"
#include "model/stack_fold.h"
#include "model/thread_stack.h"

#include <string.h>
#include <xxhash.h>

/* The JVM prints no more than this. */
static constexpr size_t MAX_JAVA_FRAME_COUNT = 100'000;

void stack_builder_deinit(struct stack_builder *builder)
{
    free(builder->java_frames.items);
    free(builder->native_frames.items);
}

void stack_builder_clear(struct stack_builder *builder)
{
    builder->java_frames.count = builder->native_frames.count = 0;
    builder->java_frames.hash = builder->native_frames.hash = 0;
    builder->has_walk_fault = false;
}

static bool append_frame(struct frame_lines *lines, union frame_line frame, uint64_t line_hash, size_t max_count)
{
    if (lines->count == max_count)
        return false;
    if (lines->count == lines->capacity) {
        lines->capacity = 2 * lines->capacity + 64;
        lines->items = xreallocarray(lines->items, lines->capacity, sizeof *lines->items);
    }
    lines->items[lines->count++] = frame;
    lines->hash = XXH3_64bits_withSeed(&line_hash, sizeof line_hash, lines->hash);
    return true;
}

bool add_java_frame_line(struct javacore *javacore, struct stack_builder *builder, const char *text)
{
    const uint64_t hash = XXH3_64bits(text, strlen(text));
    const struct j9t_java_frame *frame = map_find_pointer(&javacore->cache->java_frames, hash);
    if (!frame) {
        j9t_java_stack parsed = {};
        if (!read_java_frame(javacore->matcher, javacore->arena, text, J9T_MODE_INTERPRETED, &parsed))
            return false;
        frame = parsed.items;
        map_put_pointer(&javacore->cache->java_frames, hash, frame);
    }
    return append_frame(&builder->java_frames, (union frame_line){.java = frame}, hash, MAX_JAVA_FRAME_COUNT);
}

bool add_native_frame_line(struct javacore *javacore, struct stack_builder *builder, const char *text)
{
    const uint64_t hash = XXH3_64bits(text, strlen(text));
    struct j9t_native_frame *frame = map_find_pointer(&javacore->cache->native_frames, hash);
    if (!frame) {
        j9t_native_stack parsed = {};
        if (is_native_frame(javacore->matcher, text))
            add_native_frame(javacore->matcher, javacore->arena, &parsed);
        else if (regex_match(javacore->matcher, "^0x([[:xdigit:]]{8,16})$", text)) /* the JVM did not symbolize it */
            PUSH(javacore->arena, parsed,
                 (struct j9t_native_frame){.pc = parse_group_number(javacore->matcher, 1, 16)});
        else
            return false;
        frame = parsed.items;
        map_put_pointer(&javacore->cache->native_frames, hash, frame);
    }
    return append_frame(&builder->native_frames, (union frame_line){.native = frame}, hash, MAX_TEXT_FRAME_COUNT);
}

struct interned_native_stack {
    j9t_native_stack frames;
    bool is_writing_dumps;
};

static const struct interned_native_stack *intern_native_stack(struct javacore *javacore,
                                                               const struct stack_builder *builder)
{
    struct interned_native_stack *stack =
        map_find_pointer(&javacore->cache->native_stacks, builder->native_frames.hash);
    if (stack)
        return stack;
    stack = ARENA_NEW(javacore->arena, struct interned_native_stack, 1);
    struct j9t_native_frame *frames = xreallocarray(nullptr, builder->native_frames.count, sizeof *frames);
    for (size_t i = 0; i < builder->native_frames.count; i++)
        frames[i] = *builder->native_frames.items[i].native;
    stack->frames = (j9t_native_stack){frames, builder->native_frames.count};
    stack->is_writing_dumps = is_writing_dumps(&stack->frames);
    /* The JVM collects each stack in a signal handler, whose frames look like those above an abort. */
    finish_native_stack(javacore->arena, &stack->frames, &(struct j9t_failure){.kind = J9T_FAILURE_ABORT});
    free(frames);
    fold_native_stack(&stack->frames);
    map_put_pointer(&javacore->cache->native_stacks, builder->native_frames.hash, stack);
    return stack;
}

void assign_stacks(struct javacore *javacore, const struct stack_builder *builder, struct j9t_java_thread *thread)
{
    thread->stack = map_find_pointer(&javacore->cache->java_stacks, builder->java_frames.hash);
    if (!thread->stack) {
        struct j9t_java_frame *frames = xreallocarray(nullptr, builder->java_frames.count, sizeof *frames);
        for (size_t i = 0; i < builder->java_frames.count; i++)
            frames[i] = *builder->java_frames.items[i].java;
        thread->stack = create_thread_stack((j9t_java_stack){frames, builder->java_frames.count}, javacore->arena);
        free(frames);
        map_put_pointer(&javacore->cache->java_stacks, builder->java_frames.hash, thread->stack);
    }
    const struct interned_native_stack *native_stack = intern_native_stack(javacore, builder);
    thread->native_stack = native_stack->frames;
    thread->is_dumping |= native_stack->is_writing_dumps;
}

struct recorded_thread copy_stacks(const struct stack_builder *builder, const struct j9t_java_thread *thread,
                                   struct arena *arena)
{
    struct recorded_thread copy = {.thread = {.name = thread->name, .address = thread->address, .tid = thread->tid}};
    for (size_t i = 0; i < min_u64(builder->java_frames.count, MAX_TEXT_FRAME_COUNT); i++)
        PUSH(arena, copy.java_stack, *builder->java_frames.items[i].java);
    copy.java_stack_is_stale = builder->has_walk_fault && copy.java_stack.count;
    FOR_EACH(frame, builder->native_frames)
        PUSH(arena, copy.native_stack, *frame->native);
    return copy;
}
