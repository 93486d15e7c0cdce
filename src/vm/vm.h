/*
 * The JVM in a core: where it is, and how its structures are read.
 *
 *     struct reader reader = reader_of(vm->core);
 *     uint64_t rom = GET(vm, &reader, class, J9Class, romClass);
 *     if (reader.status != READ_OK) ...
 *
 * GET, AT, HAS, SIZE_OF and VALUE_OF are safe on any thread. Functions that take a vm that is not const fill its
 * caches and its arena, and belong to one thread.
 */
#pragma once

#include "core/reader.h"
#include "vm/fields.h"

enum { SLOT = 8 };

typedef LIST(uint64_t) address_list;

/* The values of OMR_VM.gcPolicy. */
enum gc_policy { GC_UNKNOWN, GC_OPTTHRUPUT, GC_OPTAVGPAUSE, GC_GENCON, GC_BALANCED, GC_METRONOME, GC_NOGC };

struct object_model {
    bool compressed;
    uint8_t reference_size; /* also that of an object's header, and of a lock word */
    uint8_t shift;
    uint32_t alignment;
    uint32_t contiguous_header, discontiguous_header; /* of arrays */
    uint64_t leaf_size;                               /* of arraylets */
    bool off_heap;                                    /* the last word of a contiguous header points to the elements */
    enum gc_policy policy;
    uint64_t heap_start, heap_end; /* all that is reserved for the heap */
};

struct vm {
    const struct core *core;
    struct diagnostics *diagnostics;
    struct arena *arena;
    struct layout layout;
    const char *layout_source;
    struct fields fields;
    uint64_t ras, address;    /* the J9RAS and the J9JavaVM */
    uint64_t blob, blob_size; /* 0 if the layout came from elsewhere */
    struct object_model objects;
    struct map classes, methods, lock_words; /* caches */
    struct thread_list *threads;
    struct class_list *class_list;
};

/* Finds the JVM and its layouts. `layout_path` may be nullptr. The VM lives in the diagnostics' arena. */
[[nodiscard]] struct vm *vm_create(const struct core *core, const char *layout_path, struct diagnostics *diagnostics,
                                   struct error *error);
void vm_destroy(struct vm *vm);

/* Signed fields are sign-extended, and self-relative pointers made absolute. */
uint64_t read_field(struct reader *reader, uint64_t base, struct field_access field);

/* Where the layout lacks the field, an address that cannot be read. */
static inline uint64_t field_address(uint64_t base, struct field_access field)
{
    return field.size ? base + field.offset : UINT64_C(0xdead000000000000);
}

#define GET(vm, reader, base, type, name) read_field(reader, base, (vm)->fields.field[FIELD_##type##_##name])
#define AT(vm, base, type, name) field_address(base, (vm)->fields.field[FIELD_##type##_##name])
#define HAS(vm, type, name) ((vm)->fields.field[FIELD_##type##_##name].size != 0)
/* For a field that only some releases have: 0 in the others. */
#define GET_OR_0(vm, reader, base, type, name) (HAS(vm, type, name) ? GET(vm, reader, base, type, name) : 0)
#define SIZE_OF(vm, type) ((uint64_t)(vm)->fields.size[TYPE_##type])
#define VALUE_OF(vm, name) ((vm)->fields.constant[CONSTANT_##name])

/* Notes that `what` ("The list of threads") could not be read. What `shrink` removed is not called damage. */
void report_unreadable(const struct vm *vm, const struct reader *reader, const char *code, const char *what);
