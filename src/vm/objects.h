/* Single Java objects: their class, fields, elements and text. Walking the heap is elsewhere. */
#pragma once

#include "vm/java_fields.h"

/* The low byte of an object's class slot. */
enum { HEADER_HOLE = 0x1, HEADER_MOVED = 0x2, HEADER_FORWARDED = 0x4, HEADER_HASHED = 0x8, HEADER_FLAGS = 0xff };

[[nodiscard]] bool read_object_model(struct vm *vm, struct error *error);

/* A reference in an object or array, as a full address. */
static inline uint64_t read_reference(const struct vm *vm, struct reader *reader, uint64_t slot)
{
    return read_integer(reader, slot, vm->objects.reference_size) << vm->objects.shift;
}

static inline bool is_in_heap(const struct vm *vm, uint64_t address)
{
    return address >= vm->objects.heap_start && address < vm->objects.heap_end;
}

/* The bytes of an array element of this type, by its signature letter. 0 for a reference. */
uint32_t primitive_size(char letter);

/* Where a collection under way has copied the object; else the address itself. */
uint64_t object_current_address(const struct vm *vm, uint64_t object);
/* nullptr unless the address holds something like an object's header. It does not ask whether that is in the heap. */
const struct java_class *object_class(struct vm *vm, uint64_t object);

/* The raw bits of a primitive field, or the address in a reference field. */
uint64_t read_java_field(const struct vm *vm, struct reader *reader, uint64_t object, const struct java_field *field);
struct j9t_number object_value(struct vm *vm, uint64_t object, const char *field);
/* For chains of fields: 0 if the object is null, has no such field or cannot be read. */
uint64_t object_reference(struct vm *vm, uint64_t object, const char *field);

uint32_t read_array_length(const struct vm *vm, struct reader *reader, uint64_t array);

/* Consecutive elements in memory: the rest of the array, or of one arraylet leaf. */
struct element_run {
    uint64_t address;
    uint64_t count; /* 0 past the end, and on failure */
};
struct element_run read_array_run(const struct vm *vm, struct reader *reader, uint64_t array, uint32_t element_size,
                                  uint64_t first_index);

/* Gives the number of characters of a String whose array has `bytes` bytes, and the size of each. */
bool measure_string(struct vm *vm, uint64_t string, uint64_t bytes, uint64_t *count_ret, uint32_t *width_ret);
/* A java/lang/String as UTF-8, cut after 65,536 characters. nullptr for anything else. It may be a secret. */
const char *java_string(struct vm *vm, uint64_t object);
/* "java/lang/Object@0xfff2a310", or "class demo/Shop@0xfc0303c8" */
const char *object_label(struct vm *vm, uint64_t object);
