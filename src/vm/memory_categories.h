/* The port library's account of native memory, as a tree of categories. */
#pragma once

#include "vm/vm.h"

struct memory_category {
    const char *name;
    uint32_t depth;
    uint64_t bytes, allocations; /* with those of the categories below it */
};
typedef LIST(struct memory_category) memory_categories;

/* Each is followed by its children, the last of which is "Other" for its own share. Empty ones are left out. */
memory_categories read_memory_categories(const struct vm *vm, struct reader *reader, struct arena *arena);
/* `category` is an OMRMemCategory. */
const char *read_category_name(const struct vm *vm, uint64_t category, struct arena *arena);
