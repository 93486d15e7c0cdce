/* Classifies a Java stack: what the thread is doing, and on whose behalf. */
#pragma once

#include "util/arena.h"

#include <j9triage/threads.h>

/* Folds the items of `frames` in place, and copies them into `arena`. */
const struct j9t_thread_stack *create_thread_stack(j9t_java_stack frames, struct arena *arena);

/* Returns "demo/Shop.tax", without the address in a hidden class's name; nullptr if the method is not known. */
char *format_method_name(const struct j9t_java_frame *frame, struct arena *arena);

/* Returns the innermost of the first `depth` frames that runs `method`, or nullptr. `class_name` may be nullptr. */
const struct j9t_java_frame *find_frame(const struct j9t_thread_stack *stack, const char *class_name,
                                        const char *method, size_t depth);
