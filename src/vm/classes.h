/* Loaded classes and their loaders. */
#pragma once

#include "vm/vm.h"

enum { CLASS_ALIGNMENT = 256 };
#define CONTINUATION_CLASS "jdk/internal/vm/Continuation"
#define CLASS_EYECATCHER UINT64_C(0x99669966)

/* The low byte of initializeStatus. Unverified is the normal state of a class that has not been used yet. */
enum class_status { CLASS_PREPARED, CLASS_INITIALIZED, CLASS_FAILED, CLASS_UNVERIFIED, CLASS_UNPREPARED };

struct java_class {
    uint64_t address;
    uint64_t rom;
    const char *name; /* never nullptr: "<class 0x4f100>" if it cannot be read */
    bool has_name;
    uint64_t loader;
    uint64_t class_object;
    uint64_t super; /* 0 for Object and for primitives */
    uint32_t depth;
    enum class_status status;
    uint64_t initializing_thread;
    bool is_array, is_dying, is_obsolete;
    uint64_t instance_size; /* without the header */
    int64_t lock_offset;    /* from the object's start; -1 if instances have no lock word */
    uint32_t element_size;  /* arrays only, like the next two */
    uint64_t component;
    bool holds_references;
    const struct class_fields *instance_fields, *static_fields; /* caches: see java_fields.h */
};

/* nullptr unless there is a J9Class at the address. */
const struct java_class *class_at(struct vm *vm, uint64_t address);
/*
 * For work on every class: it touches no ROM class, keeps nothing and is safe on any thread. It leaves out the name,
 * and what only arrays have. Where it succeeds on a class that is no array, so does class_at.
 */
bool read_nameless_class(const struct vm *vm, struct reader *reader, uint64_t address, struct java_class *class_ret);
/* Whether the class, or one that it extends, has the name. */
bool class_extends(struct vm *vm, const struct java_class *class, const char *name);
const char *class_status_name(const struct java_class *class);
/* "Shop.java", or nullptr. */
const char *class_source_file(struct vm *vm, const struct java_class *class);
/* Of a J9Module. nullptr if it has none, or that cannot be read. */
const char *module_name(struct vm *vm, uint64_t module);
/* The jar or directory that the class came from, or "jrt:/MODULE". nullptr if that is not known. */
const char *class_origin(struct vm *vm, const struct java_class *class);

/* `owner` is the loader whose segment holds the class. For a hidden class that is not the class's `loader`. */
struct listed_class {
    uint64_t address, owner;
};

struct class_list {
    LIST(struct listed_class) classes;
    bool is_complete;
};

/* Every class in the VM's segments, without reading more of it than the link. Damage is reported once. */
const struct class_list *vm_classes(struct vm *vm);
/* A current class of that name, or nullptr. The search starts at the oldest segment, so the JDK's come quickly. */
const struct java_class *find_class(struct vm *vm, const char *name);
/* The J9Class of CONTINUATION_CLASS; 0 before Java 19, and if it is not loaded. */
uint64_t continuation_class(struct vm *vm);

address_list vm_class_loaders(struct vm *vm);
/* The class of the loader's Java object, or "<bootstrap>". nullptr if that is not known. */
const char *loader_name(struct vm *vm, uint64_t loader);
