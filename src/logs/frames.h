/* Stack frames as the JVM prints them on the console and in a javacore. */
#pragma once

#include "logs/captures.h"

enum { MAX_TEXT_FRAME_COUNT = 4096 };

bool is_native_frame(struct regex_matcher *matcher, const char *line);
/* Adds the frame that is_native_frame has just matched. */
void add_native_frame(const struct regex_matcher *matcher, struct arena *arena, j9t_native_stack *stack);

/* Adds the frame on the line, if any. `plain` is the mode of a frame that is marked neither as native nor as compiled.
 */
bool read_java_frame(struct regex_matcher *matcher, struct arena *arena, const char *line, enum j9t_frame_mode plain,
                     j9t_java_stack *stack);

/* Whether the thread was inside the JVM's handling of a failure. */
bool is_writing_dumps(const j9t_native_stack *stack);

/* Both count from the top: the frames that write dumps and trigger them, and those of a signal handler, or 0. */
size_t count_dump_trigger_frames(const j9t_native_stack *stack);
size_t count_frames_through_trampoline(const j9t_native_stack *stack);

/* Makes the stack start at the failure, without the frames of the JVM's handlers, and demangles it. */
void finish_native_stack(struct arena *arena, j9t_native_stack *stack, const struct j9t_failure *failure);
