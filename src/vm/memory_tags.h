/* The port library's live allocations, found by the tags around them. */
#pragma once

#include "vm/vm.h"

struct allocation_site {
    uint64_t name;     /* the address of a string such as "segment.c:238" */
    uint64_t category; /* an OMRMemCategory */
    uint64_t bytes, block_count;
};
typedef LIST(struct allocation_site) allocation_site_list;

/* Searches all of the core but the Java heap. */
allocation_site_list find_allocation_sites(const struct vm *vm, struct arena *arena);
