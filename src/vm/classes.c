#include "vm/classes.h"

#include "util/parallel.h"
#include "util/text.h"
#include "vm/containers.h"
#include "vm/objects.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { MOST_DIMENSIONS = 255, MOST_CLASSES = 1 << 22, SOURCE_FILE_FLAG = 1, SEGMENTS_PER_TASK = 64 };

static const char *rom_class_name(struct vm *vm, uint64_t class)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t rom = GET(vm, &reader, class, J9Class, romClass);
    return read_utf8(&reader, GET(vm, &reader, rom, J9ROMClass, className), vm->arena);
}

static char primitive_letter(const char *name)
{
    static const char *const names[] = {"boolean", "byte", "char", "short", "int", "long", "float", "double"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (string_equals(name, names[i]))
            return "ZBCSIJFD"[i];
    return 0;
}

/* An array's ROM class is shared by all arrays of references, so the name comes from the leaf type. */
static void read_array_class(struct vm *vm, struct reader *reader, struct java_class *class)
{
    const uint64_t arity = GET(vm, reader, class->address, J9ArrayClass, arity);
    const uint64_t leaf = GET(vm, reader, class->address, J9ArrayClass, leafComponentType);
    class->component = GET(vm, reader, class->address, J9ArrayClass, componentType);
    struct reader rom_reader = reader_of(vm->core);
    const uint64_t shape = GET(vm, &rom_reader, class->rom, J9ROMArrayClass, arrayShape) & 0xffff;
    const char *leaf_name = rom_class_name(vm, leaf);
    const char letter = primitive_letter(leaf_name);
    if (arity < 1 || arity > MOST_DIMENSIONS || shape > 3) {
        reader_fail(reader, READ_INVALID, class->address);
        return;
    }
    class->holds_references = arity > 1 || (leaf_name ? !letter : GET(vm, reader, leaf, J9Class, ramMethods) != 0);
    class->element_size = rom_reader.status == READ_OK ? 1U << shape : 0;
    if (!leaf_name)
        return;
    char brackets[MOST_DIMENSIONS + 1] = {0};
    memset(brackets, '[', arity);
    class->name = letter ? arena_printf(vm->arena, "%s%c", brackets, letter)
                         : arena_printf(vm->arena, "%sL%s;", brackets, leaf_name);
    /* The ROM classes of arrays lie in a library's data, which a core may lack. */
    if (!class->element_size)
        class->element_size = class->holds_references ? vm->objects.reference_size : primitive_size(letter);
}

static bool has_eyecatcher(const struct vm *vm, struct reader *reader, uint64_t address)
{
    return address % CLASS_ALIGNMENT == 0 && GET(vm, reader, address, J9Class, eyecatcher) == CLASS_EYECATCHER;
}

bool read_nameless_class(const struct vm *vm, struct reader *reader, uint64_t address, struct java_class *class_ret)
{
    if (!has_eyecatcher(vm, reader, address))
        return false;
    const uint64_t flags = GET(vm, reader, address, J9Class, classDepthAndFlags);
    const uint64_t status = GET(vm, reader, address, J9Class, initializeStatus);
    struct java_class class = {
        .address = address,
        .rom = GET(vm, reader, address, J9Class, romClass),
        .loader = GET(vm, reader, address, J9Class, classLoader),
        .class_object = GET(vm, reader, address, J9Class, classObject),
        .depth = (uint32_t)(flags & VALUE_OF(vm, J9AccClassDepthMask)),
        .status = (enum class_status)(status & 0xff),
        .initializing_thread = status & ~UINT64_C(0xff),
        .is_array = flags & VALUE_OF(vm, J9AccClassRAMArray),
        .is_dying = flags & VALUE_OF(vm, J9AccClassDying),
        .is_obsolete = flags & VALUE_OF(vm, J9AccClassHotSwappedOut),
        .lock_offset = (int64_t)GET(vm, reader, address, J9Class, lockOffset),
    };
    if (class.depth)
        class.super =
            read_u64(reader, GET(vm, reader, address, J9Class, superclasses) + (uint64_t)(class.depth - 1) * SLOT);
    if (!class.is_array)
        class.instance_size = GET(vm, reader, address, J9Class, totalInstanceSize);
    *class_ret = class;
    return reader->status == READ_OK;
}

static struct java_class *read_class(struct vm *vm, uint64_t address)
{
    struct reader reader = reader_of(vm->core);
    struct java_class class;
    if (!read_nameless_class(vm, &reader, address, &class))
        return nullptr;
    if (class.is_array)
        read_array_class(vm, &reader, &class);
    else
        class.name = rom_class_name(vm, address);
    if (reader.status != READ_OK)
        return nullptr;
    class.has_name = class.name != nullptr;
    if (!class.name)
        class.name = arena_printf(vm->arena, "<class 0x%" PRIx64 ">", address);
    return memcpy(ARENA_NEW(vm->arena, struct java_class, 1), &class, sizeof class);
}

const struct java_class *class_at(struct vm *vm, uint64_t address)
{
    const struct java_class *class = map_find_pointer(&vm->classes, address);
    if (class)
        return class;
    class = read_class(vm, address);
    if (class)
        map_put_pointer(&vm->classes, address, class);
    return class;
}

bool class_extends(struct vm *vm, const struct java_class *class, const char *name)
{
    while (class && !string_equals(class->name, name)) {
        const struct java_class *super = class_at(vm, class->super);
        class = super && super->depth < class->depth ? super : nullptr;
    }
    return class != nullptr;
}

const char *class_status_name(const struct java_class *class)
{
    static const char *const names[] = {"prepared", "initialized", "failed", "loaded", "verified"};
    if (class->is_dying || class->is_obsolete)
        return class->is_dying ? "unloading" : "redefined";
    if (class->initializing_thread)
        return class->status == CLASS_PREPARED ? "initializing" : "linking";
    return class->status < COUNT_OF(names) ? names[class->status] : "damaged";
}

const char *class_source_file(struct vm *vm, const struct java_class *class)
{
    struct reader reader = reader_of(vm->core);
    if (!(GET(vm, &reader, class->rom, J9ROMClass, optionalFlags) & SOURCE_FILE_FLAG))
        return nullptr;
    return read_utf8(&reader, read_srp(&reader, GET(vm, &reader, class->rom, J9ROMClass, optionalInfo)), vm->arena);
}

const char *module_name(struct vm *vm, uint64_t module)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t name = GET(vm, &reader, module, J9Module, moduleName);
    if (!name)
        return nullptr;
    return VALUE_OF(vm, J9_MODULE_NAME_IS_J9UTF8) ? read_utf8(&reader, name, vm->arena) : java_string(vm, name);
}

const char *class_origin(struct vm *vm, const struct java_class *class)
{
    const uint64_t domain = object_reference(vm, class->class_object, "protectionDomain");
    const uint64_t url = object_reference(vm, object_reference(vm, domain, "codesource"), "location");
    /* Not the whole URL: its user and query parts can hold passwords. */
    const char *path = java_string(vm, object_reference(vm, url, "path"));
    if (path && string_equals(java_string(vm, object_reference(vm, url, "protocol")), "jrt"))
        return arena_printf(vm->arena, "jrt:%s", path);
    if (path && string_contains(path, "://") && strchr(path, '@'))
        return strrchr(path, '@') + 1;
    if (path)
        return path;
    if (!string_equals(loader_name(vm, class->loader), "<bootstrap>"))
        return nullptr;
    struct reader reader = reader_of(vm->core);
    const char *module = module_name(vm, GET(vm, &reader, class->address, J9Class, module));
    return module ? arena_printf(vm->arena, "jrt:/%s", module) : nullptr;
}

struct segment_classes {
    uint64_t segment;
    struct reader reader;
    LIST(struct listed_class) classes;
};

/* Each link is a wait for memory, and often for the kernel to map it, so the segments are shared among the CPUs. */
struct listing {
    const struct vm *vm;
    LIST(struct segment_classes) segments;
    size_t segments_per_task;
    struct arena arenas[MAX_WORKER_COUNT];
    atomic_size_t class_count;
};

static void list_segment(struct listing *listing, struct segment_classes *found, struct arena *arena)
{
    const struct vm *vm = listing->vm;
    struct reader *reader = &found->reader;
    const uint64_t owner = GET(vm, reader, found->segment, J9MemorySegment, classLoader);
    const uint64_t base = GET(vm, reader, found->segment, J9MemorySegment, heapBase);
    const uint64_t top = GET(vm, reader, found->segment, J9MemorySegment, heapTop);
    const size_t room = MOST_CLASSES - min_u64(listing->class_count, MOST_CLASSES);
    uint64_t class = read_u64(reader, base);
    for (struct loop_guard guard = {0}; has_next_node(&guard, reader, class);
         class = GET(vm, reader, class, J9Class, nextClassInSegment)) {
        if (class < base || class >= top || !has_eyecatcher(vm, reader, class) || found->classes.count == room)
            reader_fail(reader, READ_INVALID, class);
        else
            PUSH(arena, found->classes, (struct listed_class){class, owner});
    }
    listing->class_count += found->classes.count;
}

static void list_some_segments(void *context, size_t task, size_t worker)
{
    struct listing *listing = context;
    const size_t first = task * listing->segments_per_task;
    for (size_t i = first; i < min_u64(first + listing->segments_per_task, listing->segments.count); i++)
        list_segment(listing, &listing->segments.items[i], &listing->arenas[worker]);
}

static void list_segments(struct vm *vm, struct listing *listing, struct class_list *list)
{
    /* An observer belongs to one thread. */
    listing->segments_per_task = vm->core->observer ? listing->segments.count + 1 : SEGMENTS_PER_TASK;
    run_in_parallel(listing->segments.count / listing->segments_per_task + 1, list_some_segments, listing);
    FOR_EACH(found, listing->segments) {
        FOR_EACH(class, found->classes)
            PUSH(vm->arena, list->classes, *class);
        if (found->reader.status != READ_OK) {
            report_unreadable(vm, &found->reader, "classes-incomplete", "A segment of classes");
            list->is_complete = false;
        }
    }
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        arena_deinit(&listing->arenas[i]);
}

static int compare_listed(const void *a, const void *b)
{
    return compare_u64(((const struct listed_class *)a)->address, ((const struct listed_class *)b)->address);
}

/* A list that runs in a circle repeats itself before that is noticed. */
static void drop_repeats(struct class_list *list)
{
    SORT(list->classes, compare_listed);
    size_t kept = 0;
    FOR_EACH(class, list->classes)
        if (!kept || list->classes.items[kept - 1].address != class->address)
            list->classes.items[kept++] = *class;
    list->classes.count = kept;
}

const struct class_list *vm_classes(struct vm *vm)
{
    if (vm->class_list)
        return vm->class_list;
    struct class_list *list = vm->class_list = ARENA_NEW(vm->arena, struct class_list, 1);
    list->is_complete = true;
    struct listing listing = {.vm = vm};
    struct reader reader = reader_of(vm->core);
    const uint64_t segments = GET(vm, &reader, vm->address, J9JavaVM, classMemorySegments);
    uint64_t segment = GET(vm, &reader, segments, J9MemorySegmentList, nextSegment);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, segment);
         segment = GET(vm, &reader, segment, J9MemorySegment, nextSegment))
        if (GET(vm, &reader, segment, J9MemorySegment, type) & VALUE_OF(vm, MEMORY_TYPE_RAM_CLASS))
            PUSH(&listing.arenas[0], listing.segments,
                 (struct segment_classes){segment, .reader = reader_of(vm->core)});
    list_segments(vm, &listing, list);
    if (reader.status != READ_OK) {
        report_unreadable(vm, &reader, "classes-incomplete", "The list of class segments");
        list->is_complete = false;
    }
    if (!list->is_complete)
        drop_repeats(list);
    return list;
}

const struct java_class *find_class(struct vm *vm, const char *name)
{
    const struct class_list *list = vm_classes(vm);
    for (size_t i = list->classes.count; i-- > 0;) {
        const struct java_class *class = class_at(vm, list->classes.items[i].address);
        if (class && !class->is_obsolete && !class->is_dying && string_equals(class->name, name))
            return class;
    }
    return nullptr;
}

uint64_t continuation_class(struct vm *vm)
{
    const struct java_class *class = HAS(vm, J9VMContinuation, sp) ? find_class(vm, CONTINUATION_CLASS) : nullptr;
    return class ? class->address : 0;
}

address_list vm_class_loaders(struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t pool = GET(vm, &reader, vm->address, J9JavaVM, classLoaderBlocks);
    const address_list loaders = pool_elements(vm, &reader, pool, vm->arena);
    if (reader.status != READ_OK)
        report_unreadable(vm, &reader, "loaders-incomplete", "The pool of class loaders");
    return loaders;
}

const char *loader_name(struct vm *vm, uint64_t loader)
{
    struct reader reader = reader_of(vm->core);
    if (loader && loader == GET(vm, &reader, vm->address, J9JavaVM, systemClassLoader))
        return "<bootstrap>";
    const struct java_class *class = object_class(vm, GET(vm, &reader, loader, J9ClassLoader, classLoaderObject));
    return class ? class->name : nullptr;
}
