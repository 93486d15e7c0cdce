/* The variable-length records of a ROM class: methods, their line tables, and fields. */
#pragma once

#include "vm/vm.h"

/* The class file's own access flags. */
enum { ACC_STATIC = 0x8, ACC_SYNCHRONIZED = 0x20, ACC_NATIVE = 0x100, ACC_INTERFACE = 0x200, ACC_ABSTRACT = 0x400 };

/* Where the parts of a J9ROMMethod are. An absent part is at 0. */
struct rom_method {
    uint64_t address;
    uint32_t modifiers;
    uint64_t bytecodes, bytecode_size;
    uint64_t generic_signature; /* an SRP */
    uint64_t exceptions;        /* a J9ExceptionInfo */
    uint64_t debug_info;        /* a J9MethodDebugInfo */
    uint64_t next;              /* the method that follows it */
};

struct rom_field {
    uint64_t address;
    uint32_t modifiers;
    uint64_t constant; /* where its initial value is, or 0 */
    uint64_t next;
};

/* These read lengths and flags only: never bytecodes, constants or annotations. */
struct rom_method read_rom_method(const struct vm *vm, struct reader *reader, uint64_t address);
struct rom_field read_rom_field(const struct vm *vm, struct reader *reader, uint64_t address);

/* Of a J9ROMNameAndSignature. */
const char *read_member_name(const struct vm *vm, struct reader *reader, uint64_t name_and_signature);
const char *read_member_signature(const struct vm *vm, struct reader *reader, uint64_t name_and_signature);

struct line_cursor {
    uint64_t next_entry;
    uint32_t remaining;
    uint16_t bytecode_index, line;
};

struct line_cursor line_table_start(const struct vm *vm, struct reader *reader, uint64_t debug_info);
/* Steps to the next entry. False at the end, and on failure. */
bool line_table_next(struct reader *reader, struct line_cursor *cursor);
