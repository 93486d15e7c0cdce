#pragma once

#include "vm/classes.h"
#include "vm/rom.h"

struct java_method {
    uint64_t address;
    const struct java_class *class;
    const char *name, *signature;
    const char *source_file; /* or nullptr */
    struct rom_method rom;   /* a method with a breakpoint runs a copy, and this is the copy */
    uint32_t argument_slots, local_slots;
};

/* nullptr unless there is a J9Method at the address whose class and name can be read. */
const struct java_method *method_at(struct vm *vm, uint64_t address);
/* The addresses of the class's own methods. */
address_list class_methods(struct vm *vm, const struct java_class *class, struct arena *arena);

/* "demo/Shop.tax(IZ)I" */
const char *method_full_name(struct vm *vm, const struct java_method *method);
struct j9t_number method_line(const struct vm *vm, const struct java_method *method, uint64_t bytecode_index);
