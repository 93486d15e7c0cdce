/* OpenJ9's building blocks. After corruption the lists hold what was found before it, and the reader has failed. */
#pragma once

#include "vm/vm.h"

/* A J9UTF8 as UTF-8. nullptr on failure. */
char *read_utf8(struct reader *reader, uint64_t address, struct arena *arena);
/* Where a 32-bit self-relative pointer leads, or 0. */
uint64_t read_srp(struct reader *reader, uint64_t address);

/* The addresses of the elements in use. A null pool or table is empty. */
address_list pool_elements(const struct vm *vm, struct reader *reader, uint64_t pool, struct arena *arena);
address_list hash_table_entries(const struct vm *vm, struct reader *reader, uint64_t table, struct arena *arena);

/* Detects a cycle in a list, in constant memory. Starts as {0}. */
struct loop_guard {
    uint64_t checkpoint, steps;
};

/* For the condition of a loop over a linked list: false at its end, after a failed read, and in a cycle. */
bool has_next_node(struct loop_guard *guard, struct reader *reader, uint64_t node);
