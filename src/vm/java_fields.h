/* Where a class's Java fields are. The VM does not store that, so it is worked out again by the VM's rules. */
#pragma once

#include "vm/classes.h"

struct java_field {
    const char *name, *signature;
    const struct java_class *owner;
    uint32_t modifiers;
    uint32_t offset; /* from the start of the object, header included; for a static, from the class's ramStatics */
    uint8_t size;    /* of its slot: every primitive up to int takes 4 bytes, and a static reference 8 */
    bool is_reference;
    bool is_hidden; /* added by the VM, like the lock word */
};

struct class_fields {
    LIST(struct java_field) fields;
    bool is_reliable; /* it could all be read, and it agrees with the class's own size and reference map */
};

/* Inherited fields first, and within a class in the order of declaration. */
const struct class_fields *instance_fields(struct vm *vm, const struct java_class *class) __attribute__((nonnull));
struct class_fields static_fields(struct vm *vm, const struct java_class *class, struct arena *arena);

/* A subclass's field hides an inherited one of the same name. nullptr if there is none, or the layout is unreliable. */
const struct java_field *find_field(const struct class_fields *fields, const char *name);
/* The value of a static field. A reference is a full address. */
struct j9t_number static_value(struct vm *vm, const struct java_class *class, const char *name);
