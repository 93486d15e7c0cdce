/* The constant pool of a ROM class, and its call sites. Strings and numbers in it are the application's data. */
#pragma once

#include "vm/vm.h"

/* The values of a ROM class's cpShapeDescription. */
enum constant_kind {
    POOL_UNUSED = 0,
    POOL_CLASS = 1,
    POOL_STRING = 2,
    POOL_INT = 3,
    POOL_FLOAT = 4,
    POOL_LONG = 5,
    POOL_DOUBLE = 6,
    POOL_FIELD = 7,
    POOL_INSTANCE_METHOD = 9,
    POOL_STATIC_METHOD = 10,
    POOL_HANDLE_METHOD = 11,
    POOL_INTERFACE_METHOD = 12,
    POOL_METHOD_TYPE = 13,
    POOL_METHOD_HANDLE = 14,
    POOL_ANNOTATION_TEXT = 15,
    POOL_DYNAMIC = 17,
    POOL_INTERFACE_STATIC_METHOD = 18,
    POOL_INTERFACE_INSTANCE_METHOD = 19,
};

/* What an entry lacks, or what cannot be read, is nullptr. A method handle is given as the member that it names. */
struct pool_constant {
    enum constant_kind kind;
    uint64_t bits;    /* of a number */
    const char *text; /* a string, or a method type */
    const char *class_name, *name, *signature;
};

enum constant_kind read_constant_kind(const struct vm *vm, struct reader *reader, uint64_t rom_class, uint32_t index);
struct pool_constant read_constant(const struct vm *vm, struct reader *reader, uint64_t rom_class, uint32_t index,
                                   struct arena *arena);
/* The pool index behind the operand of an invokestaticsplit or invokespecialsplit. */
uint32_t read_split_index(const struct vm *vm, struct reader *reader, uint64_t rom_class, bool is_static,
                          uint32_t operand);

struct call_site {
    const char *name, *signature;
    uint32_t bootstrap_method;
};

struct call_site read_call_site(const struct vm *vm, struct reader *reader, uint64_t rom_class, uint32_t index,
                                struct arena *arena);

/* Both are pool indexes. */
struct bootstrap_method {
    uint16_t handle;
    LIST(uint16_t) arguments;
};
typedef LIST(struct bootstrap_method) bootstrap_methods;

bootstrap_methods read_bootstrap_methods(const struct vm *vm, struct reader *reader, uint64_t rom_class,
                                         struct arena *arena);
