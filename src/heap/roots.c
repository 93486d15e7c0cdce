#include "heap/roots.h"

#include "vm/containers.h"

enum { MAX_CLASS_SLOT_COUNT = 1 << 18 };

void add_vm_reference(struct vm_references *vm_references, struct vm_reference reference)
{
    const uint64_t object = resolve_reference(vm_references->heap, reference.target);
    reference.target = object ?: reference.target;
    if (object || (reference.is_certain && reference.target))
        PUSH(&vm_references->heap->arena, vm_references->all, reference);
}

static void add_certain(struct vm_references *vm_references, uint64_t owner, enum reference_kind kind, uint64_t target)
{
    add_vm_reference(vm_references, (struct vm_reference){owner, target, kind, .is_certain = true});
}

uint64_t get_class_object(const struct heap *heap, const struct java_class *class)
{
    return class ? resolve_reference(heap, class->class_object) : 0;
}

offset_list read_reference_offsets(const struct vm *vm, const struct java_class *class, struct arena *arena)
{
    offset_list offsets = {0};
    struct reader reader = reader_of(vm->core);
    const uint64_t description = GET(vm, &reader, class->address, J9Class, instanceDescription);
    const uint32_t size = vm->objects.reference_size;
    uint64_t bits = description >> 1;
    for (uint32_t slot = 0; slot < class->instance_size / size && reader.status == READ_OK; slot++, bits >>= 1) {
        if (slot % 64 == 0 && !(description & 1))
            bits = read_u64(&reader, description + slot / 8);
        if (bits & 1)
            PUSH(arena, offsets, (slot + 1) * size);
    }
    return offsets;
}

static void add_slots(struct vm_references *vm_references, struct reader *reader, struct vm_reference reference,
                      uint64_t slots, uint64_t count)
{
    for (; slots && reference.index < min_u64(count, MAX_CLASS_SLOT_COUNT) && reader->status == READ_OK;
         reference.index++) {
        reference.target = read_u64(reader, slots + (uint64_t)reference.index * SLOT);
        add_vm_reference(vm_references, reference);
    }
}

static void add_used_class(struct vm_references *vm_references, uint64_t owner, uint64_t class)
{
    if (class && !map_find(&vm_references->permanent_classes, class))
        add_certain(vm_references, owner, VIA_CLASS,
                    get_class_object(vm_references->heap, class_at(vm_references->heap->vm, class)));
}

static void add_constants(struct vm_references *vm_references, struct reader *reader, const struct java_class *class,
                          uint64_t owner)
{
    const struct vm *vm = vm_references->heap->vm;
    const uint64_t count = GET_OR_0(vm, reader, class->rom, J9ROMClass, ramConstantPoolCount);
    const uint64_t width = VALUE_OF(vm, J9_CP_BITS_PER_DESCRIPTION) == 4 ? 4 : 8;
    const uint64_t pool = count ? GET(vm, reader, class->address, J9Class, ramConstantPool) : 0;
    const uint64_t types = count ? GET(vm, reader, class->rom, J9ROMClass, cpShapeDescription) : 0;
    /* The types lie in the ROM class, far from the pool. A reader that goes to and fro must search each time. */
    struct reader rom_reader = *reader;
    uint32_t packed_types = 0;
    for (uint64_t i = 1; i < min_u64(count, MAX_CLASS_SLOT_COUNT) && !reader->status && !rom_reader.status; i++) {
        if (i == 1 || i * width % 32 == 0)
            packed_types = read_u32(&rom_reader, types + i * width / 32 * 4);
        const uint64_t type = packed_types >> i * width % 32 & ((1U << width) - 1);
        const uint64_t entry = pool + i * SIZE_OF(vm, J9RAMStringRef);
        if (type == VALUE_OF(vm, J9CPTYPE_CLASS))
            add_used_class(vm_references, owner, read_u64(reader, entry));
        if (type == VALUE_OF(vm, J9CPTYPE_STRING) || type == VALUE_OF(vm, J9CPTYPE_ANNOTATION_UTF8) ||
            type == VALUE_OF(vm, J9CPTYPE_METHOD_TYPE) || type == VALUE_OF(vm, J9CPTYPE_METHODHANDLE))
            add_certain(vm_references, owner, VIA_CONSTANT, read_u64(reader, entry));
        /* Its value, and the exception that resolving it threw. */
        if (type == VALUE_OF(vm, J9CPTYPE_CONSTANT_DYNAMIC))
            add_slots(vm_references, reader, (struct vm_reference){owner, .kind = VIA_CONSTANT, true}, entry, 2);
    }
    if (rom_reader.status != READ_OK)
        *reader = rom_reader;
}

static void add_members(struct vm_references *vm_references, struct reader *reader, const struct java_class *class,
                        uint64_t owner)
{
    const struct vm *vm = vm_references->heap->vm;
#define ADD_SLOTS(vm_reference_kind, slots, count)                                                    \
    add_slots(vm_references, reader, (struct vm_reference){owner, .kind = (vm_reference_kind), true}, \
              GET_OR_0(vm, reader, class->address, J9Class, slots),                                   \
              GET_OR_0(vm, reader, class->rom, J9ROMClass, count))
    /* A redefined class has handed its statics on. */
    if (!class->is_obsolete)
        ADD_SLOTS(VIA_STATIC, ramStatics, objectStaticCount);
    ADD_SLOTS(VIA_CONSTANT, callSites, callSiteCount);
    ADD_SLOTS(VIA_CONSTANT, invokeCache, invokeCacheCount);
    ADD_SLOTS(VIA_CONSTANT, methodTypes, methodTypeCount);
    ADD_SLOTS(VIA_CONSTANT, varHandleMethodTypes, varHandleMethodTypeCount);
#undef ADD_SLOTS
    add_constants(vm_references, reader, class, owner);
}

static uint64_t get_loader_object(const struct vm_references *vm_references, uint64_t loader)
{
    struct reader reader = reader_of(vm_references->heap->vm->core);
    return resolve_reference(vm_references->heap,
                             GET(vm_references->heap->vm, &reader, loader, J9ClassLoader, classLoaderObject));
}

bool is_permanent_loader(const struct vm *vm, uint64_t loader)
{
    struct reader reader = reader_of(vm->core);
    return loader && (loader == GET(vm, &reader, vm->address, J9JavaVM, systemClassLoader) ||
                      loader == GET(vm, &reader, vm->address, J9JavaVM, applicationClassLoader) ||
                      loader == GET_OR_0(vm, &reader, vm->address, J9JavaVM, extensionClassLoader));
}

/* A class lives as long as the loader that owns it, but for a hidden class, which lives while it is used. */
static void add_class(struct vm_references *vm_references, const struct java_class *class, uint64_t owning_loader)
{
    struct vm *vm = vm_references->heap->vm;
    const uint64_t object = get_class_object(vm_references->heap, class);
    const bool is_permanent = map_find(&vm_references->permanent_classes, class->address);
    if (is_permanent && class->class_object != UINT64_MAX)
        add_certain(vm_references, 0, VIA_CLASS, class->class_object);
    if (!object)
        return;
    if (!is_permanent && owning_loader == class->loader && get_loader_object(vm_references, class->loader))
        add_certain(vm_references, get_loader_object(vm_references, class->loader), VIA_CLASS, object);
    if (!is_permanent)
        add_certain(vm_references, object, VIA_LOADER, get_loader_object(vm_references, class->loader));
    add_used_class(vm_references, object, class->is_array ? class->component : class->super);
    struct reader reader = reader_of(vm->core);
    if (!class->is_obsolete)
        add_used_class(vm_references, object, GET_OR_0(vm, &reader, class->address, J9Class, arrayClass));
    if (!class->is_array)
        add_members(vm_references, &reader, class, object);
    if (reader.status != READ_OK)
        report_warning(vm->diagnostics, "statics-unreadable",
                       "The statics or constants of some classes cannot be read.");
}

static void add_loader(struct vm_references *vm_references, uint64_t loader)
{
    const struct vm *vm = vm_references->heap->vm;
    const bool is_permanent = is_permanent_loader(vm, loader);
    const uint64_t object = get_loader_object(vm_references, loader);
    if (is_permanent)
        add_certain(vm_references, 0, VIA_LOADER, object);
    if (!object)
        return;
    SCOPED(arena_deinit) struct arena scratch = {0};
    struct reader reader = reader_of(vm->core);
    const address_list entries =
        hash_table_entries(vm, &reader, GET_OR_0(vm, &reader, loader, J9ClassLoader, moduleHashTable), &scratch);
    FOR_EACH(entry, entries) {
        const uint64_t module = read_u64(&reader, *entry);
        add_vm_reference(vm_references, (struct vm_reference){object, GET(vm, &reader, module, J9Module, moduleObject),
                                                              .kind = VIA_MODULE});
        add_vm_reference(vm_references, (struct vm_reference){object, GET(vm, &reader, module, J9Module, version),
                                                              .kind = VIA_MODULE});
    }
}

void add_class_references(struct vm_references *vm_references)
{
    struct vm *vm = vm_references->heap->vm;
    const struct class_list *list = vm_classes(vm);
    FOR_EACH(listed, list->classes)
        if (is_permanent_loader(vm, listed->owner))
            map_add(&vm_references->permanent_classes, listed->address);
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(vm, listed->address);
        if (class && !class->is_dying)
            add_class(vm_references, class, listed->owner);
    }
    const address_list loaders = vm_class_loaders(vm);
    FOR_EACH(loader, loaders)
        add_loader(vm_references, *loader);
}

/* The queue runs through a hidden field: at `offset`, or else where each object's class says. */
static void add_queue(struct vm_references *vm_references, uint64_t head, uint64_t offset)
{
    struct vm *vm = vm_references->heap->vm;
    struct reader reader = reader_of(vm->core);
    uint64_t object = resolve_reference(vm_references->heap, head);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, object);) {
        add_certain(vm_references, 0, VIA_FINALIZER, object);
        const struct java_class *class = object_class(vm, object);
        const uint64_t reference = offset ?: GET(vm, &reader, class ? class->address : 0, J9Class, finalizeLinkOffset);
        object =
            reference ? resolve_reference(vm_references->heap, read_reference(vm, &reader, object + reference)) : 0;
    }
}

static void add_finalizer_queues(struct vm_references *vm_references)
{
    const struct vm *vm = vm_references->heap->vm;
    struct reader reader = reader_of(vm->core);
    const uint64_t extensions = GET(vm, &reader, vm->address, J9JavaVM, gcExtensions);
    const uint64_t lists = GET(vm, &reader, extensions, MM_GCExtensions, finalizeListManager);
    const uint64_t barrier = GET(vm, &reader, extensions, MM_GCExtensions, accessBarrier);
    const uint64_t reference_link = GET(vm, &reader, barrier, MM_ObjectAccessBarrier, _referenceLinkOffset);
    add_queue(vm_references, GET(vm, &reader, lists, GC_FinalizeListManager, _systemFinalizableObjects), 0);
    add_queue(vm_references, GET(vm, &reader, lists, GC_FinalizeListManager, _defaultFinalizableObjects), 0);
    add_queue(vm_references, GET(vm, &reader, lists, GC_FinalizeListManager, _referenceObjects), reference_link);
}

void add_global_roots(struct vm_references *vm_references)
{
    const struct vm *vm = vm_references->heap->vm;
    SCOPED(arena_deinit) struct arena scratch = {0};
    struct reader reader = reader_of(vm->core);
    const address_list slots =
        pool_elements(vm, &reader, GET(vm, &reader, vm->address, J9JavaVM, jniGlobalReferences), &scratch);
    FOR_EACH(slot, slots)
        add_certain(vm_references, 0, VIA_JNI_GLOBAL, read_u64(&reader, *slot));
    if (reader.status != READ_OK)
        report_unreadable(vm, &reader, "roots-incomplete", "The pool of JNI global references");
    add_finalizer_queues(vm_references);
}
