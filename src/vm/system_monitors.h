/* The thread library's monitors that guard the VM's own structures, and no Java object. */
#pragma once

#include "vm/vm.h"

/* Threads are J9Threads. */
struct system_monitor {
    uint64_t address;
    const char *name; /* or nullptr */
    uint64_t owner;
    address_list blocked, waiting;
};
typedef LIST(struct system_monitor) system_monitors;

system_monitors read_system_monitors(const struct vm *vm, struct reader *reader, struct arena *arena);
