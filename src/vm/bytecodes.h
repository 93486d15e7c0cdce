/* Bytecodes as a ROM class holds them: in the target's byte order, and with opcodes of OpenJ9's own. */
#pragma once

#include "vm/rom.h"

enum operand_form {
    OPERAND_NONE,
    OPERAND_BYTE,
    OPERAND_SHORT,
    OPERAND_LOCAL,
    OPERAND_WIDE_LOCAL,
    OPERAND_INCREMENT,
    OPERAND_WIDE_INCREMENT,
    OPERAND_ARRAY_TYPE,
    OPERAND_BRANCH,
    OPERAND_WIDE_BRANCH,
    OPERAND_TABLE,
    OPERAND_LOOKUP,
    OPERAND_PADDING,
    /* The rest name something in the constant pool. */
    OPERAND_CONSTANT,
    OPERAND_WIDE_CONSTANT,
    OPERAND_CLASS,
    OPERAND_CLASS_AND_DIMENSIONS,
    OPERAND_FIELD,
    OPERAND_METHOD,
    OPERAND_STATIC_SPLIT,
    OPERAND_SPECIAL_SPLIT,
    OPERAND_CALL_SITE,
};

/*
 * `pops` counts slots, without those that a signature or the dimensions add. `pushes` has a letter for each slot:
 * I is a number, O a reference, and a digit the slot that was popped first, second and so on. A value whose type is
 * in the constant pool is a question mark. As `pushes`, a full stop means that control does not go on to the next.
 */
struct opcode {
    const char *name;
    enum operand_form form;
    uint8_t pops;
    const char *pushes;
};

struct method_code {
    const uint8_t *bytes; /* nullptr if they are absent */
    uint32_t size;
    bool big_endian;
};

struct bytecode {
    const struct opcode *opcode;
    uint32_t index, size;
    int32_t operand;   /* a branch's is its target, and a switch's its default target */
    int32_t second;    /* an increment, or a number of dimensions */
    uint32_t cases;    /* of a switch */
    uint32_t cases_at; /* where those start */
};

struct switch_case {
    int32_t key, target;
};

struct local_access {
    uint32_t first, count; /* count is 0 for a bytecode that touches no local */
    bool reads_reference;
};

struct exception_handler {
    uint32_t start, end, target;
    uint32_t class_index; /* 0 catches anything */
};
typedef LIST(struct exception_handler) exception_handlers;

/* The reader stays sound if the bytecodes are all zeros, which means that they were blanked. */
struct method_code read_method_code(struct reader *reader, const struct rom_method *method);
/* False if the opcode is unknown, or its operands run past the end. */
bool decode_bytecode(const struct method_code *code, uint32_t index, struct bytecode *bytecode_ret);
struct switch_case switch_case_of(const struct method_code *code, const struct bytecode *bytecode, uint32_t number);
struct local_access local_access_of(const struct method_code *code, const struct bytecode *bytecode);
/* Whether it stores the field that it names. */
bool is_field_store(const struct method_code *code, const struct bytecode *bytecode);

exception_handlers read_exception_handlers(const struct vm *vm, struct reader *reader, const struct rom_method *method,
                                           struct arena *arena);
