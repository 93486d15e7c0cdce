/* The stacks in a javacore. Threads and dumps repeat them, so each distinct line and stack is parsed once. */
#pragma once

#include "logs/javacore.h"

#include <j9triage/threads.h>

union frame_line {
    const struct j9t_java_frame *java;
    const struct j9t_native_frame *native;
};

/* Keeps its capacity from one thread to the next. */
struct frame_lines {
    union frame_line *items;
    size_t count, capacity;
    uint64_t hash;
};

/* The frames of one thread. Starts as {}. */
struct stack_builder {
    struct frame_lines java_frames, native_frames;
    bool has_walk_fault; /* the JVM faulted while it walked the Java stack */
};

void stack_builder_deinit(struct stack_builder *builder);
void stack_builder_clear(struct stack_builder *builder);

/* Both return false if `text` is no frame, or the stack has reached its size limit. */
bool add_java_frame_line(struct javacore *javacore, struct stack_builder *builder, const char *text);
bool add_native_frame_line(struct javacore *javacore, struct stack_builder *builder, const char *text);

/* Sets the thread's two stacks, which it shares with other threads. */
void assign_stacks(struct javacore *javacore, const struct stack_builder *builder, struct j9t_java_thread *thread);

/* Returns the stacks as they were printed, in lists that the caller may change. */
struct recorded_thread copy_stacks(const struct stack_builder *builder, const struct j9t_java_thread *thread,
                                   struct arena *arena);
