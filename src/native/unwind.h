/* Native stacks: by unwind tables where there are any, else by frame pointers, else by scanning. */
#pragma once

#include "native/native.h"

enum { MAX_NATIVE_FRAME_COUNT = 65536 };

/* The JIT's helpers run on the thread's Java stack, where the C conventions do not hold. {0} if it is not known. */
struct java_stack_range {
    uint64_t start, end;
};

/* Innermost first, up to the first frame of generated code. Recursion is not folded. */
j9t_native_stack native_unwind(struct native *native, const struct registers *registers,
                               struct java_stack_range java_stack);

/* Module, owner, symbol and source line. A return address is described by the call before it. */
struct j9t_native_frame native_describe(struct native *native, uint64_t pc, bool is_return_address);

/*
 * Functions that are known from tables of pointers. Frames in them that have no symbol get an inferred one. Their
 * sizes may be guesses, and count only where there are no unwind tables.
 */
void native_set_table_functions(struct native *native, symbol_list functions);
bool native_has_table_functions(const struct native *native);

/* Where the function that holds the address starts, by the unwind tables, which know the nameless ones too. */
bool native_function_start(struct native *native, uint64_t address, uint64_t *start_ret);

/* Executable memory outside every module. In a JVM that is nearly always the JIT's. */
bool native_is_generated_code(struct native *native, uint64_t address);
