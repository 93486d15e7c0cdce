#include "heap/hprof_classes.h"

#include "util/text.h"

#include <inttypes.h>

enum { TAG_STRING = 1, TAG_LOAD_CLASS = 2, TAG_FRAME = 4, TAG_TRACE = 5, FIRST_THREAD_TRACE = 2 };
enum {
    ROOT_JNI_GLOBAL = 1,
    ROOT_JNI_LOCAL = 2,
    ROOT_JAVA_FRAME = 3,
    ROOT_STICKY_CLASS = 5,
    ROOT_THREAD = 8,
    ROOT_UNKNOWN = 0xff
};
enum { TAG_CLASS_DUMP = 0x20, LINE_UNKNOWN = -1, LINE_NATIVE = -3, MAX_MEMBER_COUNT = UINT16_MAX };

struct preamble {
    struct core_graph *graph;
    struct vm *vm;
    struct hprof_writer *writer;
    struct hprof_classes classes;
    struct string_map names;
    uint64_t last_id; /* of names and frames, which must not collide with addresses */
};

static uint64_t get_name_id(struct preamble *out, const char *name)
{
    uint64_t *id = string_map_slot(&out->names, name ?: "");
    if (*id != 0)
        return *id;
    const size_t length = strnlen(name ?: "", HPROF_MAX_PIECE_SIZE - HPROF_ID);
    hprof_start_record(out->writer, TAG_STRING, HPROF_ID + length);
    hprof_put(out->writer, HPROF_ID, *id = ++out->last_id);
    out->writer->next = mempcpy(out->writer->next, name ?: "", length);
    return *id;
}

static uint8_t get_hprof_type(char letter)
{
    static const char letters[] = "ZCFDBSIJ";
    const char *found = letter ? strchr(letters, letter) : nullptr;
    return found ? (uint8_t)(HPROF_BOOLEAN + (found - letters)) : HPROF_OBJECT;
}

/* The name may be unreadable, but the size is always right. */
static uint8_t get_array_type(const struct java_class *class)
{
    const bool is_named = class->has_name && primitive_size(class->name[1]) == class->element_size;
    return get_hprof_type((is_named ? class->name + 1 : &"BSIJ"[__builtin_ctz(class->element_size)])[0]);
}

static struct hprof_field plan_field(const struct java_field *field)
{
    const char letter = (field->is_reference ? "L" : primitive_size(field->signature[0]) ? field->signature : "I")[0];
    return (struct hprof_field){field->name, field->offset, get_hprof_type(letter), field->size,
                                (uint8_t)(primitive_size(letter) ?: HPROF_ID)};
}

static struct hprof_class *get_class_plan(const struct preamble *out, uint64_t class)
{
    const struct object_shape *shape = find_object_shape(&out->graph->heap.shapes, class);
    return shape ? &out->classes.by_index[shape->index] : nullptr;
}

/* Without names and types, the collector's own map still gives the references. */
static void plan_unnamed_fields(struct preamble *out, const struct java_class *class, const struct hprof_class *super,
                                struct hprof_class *plan)
{
    struct arena *arena = &out->graph->heap.arena;
    SCOPED(map_deinit) struct map inherited = {0};
    for (size_t i = 0; super && i < super->fields.count; i++)
        map_add(&inherited, super->fields.items[i].offset);
    const offset_list offsets = read_reference_offsets(out->vm, class, arena);
    FOR_EACH(offset, offsets)
        if (!map_find(&inherited, *offset))
            PUSH(arena, plan->fields,
                 (struct hprof_field){arena_printf(arena, "<offset %" PRIu32 ">", *offset), *offset, HPROF_OBJECT,
                                      out->vm->objects.reference_size, HPROF_ID});
    /* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): `plan` is an element of `by_index`. */
    if (out->graph->heap.class_totals[plan - out->classes.by_index].instances)
        report_warning(out->vm->diagnostics, "fields-unknown",
                       "The fields of %s cannot be computed, so only its references are exported.", class->name);
}

static void plan_fields(struct preamble *out, const struct java_class *class, struct hprof_class *plan)
{
    struct arena *arena = &out->graph->heap.arena;
    const struct hprof_class *super = get_class_plan(out, class->super);
    const struct class_fields *list = instance_fields(out->vm, class);
    if (!list->is_reliable)
        plan_unnamed_fields(out, class, super, plan);
    FOR_EACH(field, list->fields)
        if (list->is_reliable && field->owner == class && (!field->is_hidden || field->is_reference))
            PUSH(arena, plan->fields, plan_field(field));
    plan->own_count = plan->fields.count = min_u64(plan->fields.count, MAX_MEMBER_COUNT);
    for (size_t i = 0; super && super != plan && i < super->fields.count; i++)
        PUSH(arena, plan->fields, super->fields.items[i]);
    FOR_EACH(field, plan->fields)
        plan->value_bytes += field->size;
}

static int compare_depths(const void *a, const void *b)
{
    const struct java_class *first = *(const struct java_class *const *)a,
                            *second = *(const struct java_class *const *)b;
    /* A redefined class shares its Class object with its successor, which is to have it. */
    return compare_u64(first->depth, second->depth)
               ?: compare_u64(first->is_obsolete, second->is_obsolete) ?: compare_u64(first->address, second->address);
}

static void plan_classes(struct preamble *out)
{
    struct heap *heap = &out->graph->heap;
    LIST(const struct java_class *) classes = {0};
    for (size_t i = 0; i < heap->shapes.classes.count; i++)
        if (!get_class_by_index(heap, i)->is_dying)
            PUSH(&heap->arena, classes, get_class_by_index(heap, i));
    SORT(classes, compare_depths);
    out->classes.by_index = ARENA_NEW(&heap->arena, struct hprof_class, heap->shapes.classes.count);
    FOR_EACH(item, classes) {
        const struct java_class *class = *item;
        struct hprof_class *plan = get_class_plan(out, class->address);
        const uint64_t object = get_class_object(heap, class);
        plan->id = object && map_add(&out->classes.class_objects, object) ? object : class->address;
        plan->element_size = (uint8_t)class->element_size;
        plan->is_class_class = string_equals(class->name, "java/lang/Class");
        if (class->is_array)
            plan->element_type = class->holds_references ? HPROF_OBJECT : get_array_type(class);
        else
            plan_fields(out, class, plan);
    }
}

static uint32_t get_class_serial(const struct preamble *out, const struct java_class *class)
{
    const struct hprof_class *plan = class ? get_class_plan(out, class->address) : nullptr;
    return plan && plan->id ? (uint32_t)(plan - out->classes.by_index) + 1 : 0;
}

static void write_class_name(struct preamble *out, const struct java_class *class, const struct hprof_class *plan)
{
    const uint64_t name = get_name_id(out, class->name);
    hprof_start_record(out->writer, TAG_LOAD_CLASS, 4 + HPROF_ID + 4 + HPROF_ID);
    hprof_put(out->writer, 4, get_class_serial(out, class));
    hprof_put(out->writer, HPROF_ID, plan->id);
    hprof_put(out->writer, 4, HPROF_NO_TRACE);
    hprof_put(out->writer, HPROF_ID, name);
}

struct static_entry {
    uint64_t name, value;
    uint8_t type, size;
};
typedef LIST(struct static_entry) static_entries;

static void add_reference(struct preamble *out, static_entries *entries, const char *name, uint64_t target,
                          struct arena *scratch)
{
    const uint64_t object = resolve_reference(&out->graph->heap, target);
    if (object)
        PUSH(scratch, *entries, (struct static_entry){get_name_id(out, name), object, HPROF_OBJECT, HPROF_ID});
}

/* The format has no place for a Class object's own fields or for constants, so they go with the statics. */
static void add_hidden_statics(struct preamble *out, uint64_t object, static_entries *entries, struct arena *scratch)
{
    struct heap *heap = &out->graph->heap;
    struct reader reader = reader_of(&heap->core);
    FOR_EACH(field, out->classes.by_index[read_class_index(heap, &reader, object)].fields) {
        const uint64_t target =
            field->type == HPROF_OBJECT ? read_reference(out->vm, &reader, object + field->offset) : 0;
        const char *name = target ? arena_printf(&heap->arena, "<%s>", field->name) : nullptr;
        add_reference(out, entries, name, target, scratch);
    }
    const struct vm_reference_range vm_references = get_vm_references(out->graph, object);
    FOR_EACH(reference, vm_references)
        if (reference->kind == VIA_CONSTANT || reference->kind == VIA_CLASS)
            add_reference(out, entries, "<constant>", reference->target, scratch);
}

static static_entries collect_statics(struct preamble *out, const struct java_class *class, uint64_t id,
                                      struct arena *scratch)
{
    static_entries entries = {0};
    struct reader reader = reader_of(out->vm->core);
    const struct class_fields list = static_fields(out->vm, class, scratch);
    const uint64_t statics = GET(out->vm, &reader, class->address, J9Class, ramStatics);
    FOR_EACH(field, list.fields) {
        const struct hprof_field plan = plan_field(field);
        const uint64_t value = read_integer(&reader, statics + field->offset, field->size);
        if (list.is_reliable && !class->is_obsolete && reader.status == READ_OK)
            PUSH(scratch, entries,
                 (struct static_entry){get_name_id(out, field->name),
                                       field->is_reference ? resolve_reference(&out->graph->heap, value) : value,
                                       plan.type, plan.size});
    }
    if (id != class->address)
        add_hidden_statics(out, id, &entries, scratch);
    entries.count = min_u64(entries.count, MAX_MEMBER_COUNT);
    return entries;
}

/* The bootstrap loader has an object in OpenJ9, but tools expect none. */
static uint64_t get_loader_id(const struct preamble *out, const struct java_class *class)
{
    struct reader reader = reader_of(out->vm->core);
    if (class->loader == GET(out->vm, &reader, out->vm->address, J9JavaVM, systemClassLoader))
        return 0;
    return resolve_reference(&out->graph->heap, GET(out->vm, &reader, class->loader, J9ClassLoader, classLoaderObject));
}

static void write_class_dump(struct preamble *out, const struct java_class *class, const struct hprof_class *plan,
                             const static_entries *statics)
{
    struct hprof_writer *writer = out->writer;
    uint64_t size = 1 + 7 * HPROF_ID + 4 + 4 + 3 * 2 + plan->own_count * (HPROF_ID + 1);
    FOR_EACH(entry, *statics)
        size += HPROF_ID + 1U + entry->size;
    const struct hprof_class *super = get_class_plan(out, class->super);
    hprof_start_heap_record(writer, size);
    hprof_put(writer, 1, TAG_CLASS_DUMP);
    hprof_put(writer, HPROF_ID, plan->id);
    hprof_put(writer, 4, HPROF_NO_TRACE);
    hprof_put(writer, HPROF_ID, super ? super->id : 0);
    hprof_put(writer, HPROF_ID, get_loader_id(out, class));
    for (int i = 0; i < 4; i++)
        hprof_put(writer, HPROF_ID, 0); /* signers, protection domain, and two that are reserved */
    hprof_put(writer, 4, plan->value_bytes);
    hprof_put(writer, 2, 0); /* constant pool entries */
    hprof_put(writer, 2, statics->count);
    FOR_EACH(entry, *statics) {
        hprof_reserve(writer, HPROF_ID + 1U + entry->size);
        hprof_put(writer, HPROF_ID, entry->name);
        hprof_put(writer, 1, entry->type);
        hprof_put(writer, entry->size, entry->value);
    }
    hprof_reserve(writer, 2);
    hprof_put(writer, 2, plan->own_count);
    for (size_t i = 0; i < plan->own_count; i++) {
        hprof_reserve(writer, HPROF_ID + 1);
        hprof_put(writer, HPROF_ID, get_name_id(out, plan->fields.items[i].name));
        hprof_put(writer, 1, plan->fields.items[i].type);
    }
}

struct frame_names {
    uint64_t method, signature, file;
};

static struct frame_names name_frame(struct preamble *out, const struct j9t_java_frame *frame)
{
    struct frame_names names = {.method = get_name_id(out, frame->method)};
    names.signature = get_name_id(out, frame->signature);
    names.file = get_name_id(out, frame->file);
    return names;
}

static void write_frame(struct preamble *out, const struct j9t_java_frame *frame, const struct java_class *class)
{
    const struct frame_names names = name_frame(out, frame);
    const int64_t no_line = frame->mode == J9T_MODE_NATIVE ? LINE_NATIVE : LINE_UNKNOWN;
    hprof_start_record(out->writer, TAG_FRAME, 4 * HPROF_ID + 4 + 4);
    hprof_put(out->writer, HPROF_ID, ++out->last_id);
    hprof_put(out->writer, HPROF_ID, names.method);
    hprof_put(out->writer, HPROF_ID, names.signature);
    hprof_put(out->writer, HPROF_ID, names.file);
    hprof_put(out->writer, 4, get_class_serial(out, class));
    hprof_put(out->writer, 4, frame->line.known ? frame->line.value : (uint64_t)no_line);
}

static void write_trace(struct hprof_writer *writer, uint32_t serial, uint64_t first_frame, size_t count)
{
    hprof_start_record(writer, TAG_TRACE, 3 * sizeof(uint32_t) + count * HPROF_ID);
    hprof_put(writer, 4, serial);
    hprof_put(writer, 4, serial - HPROF_NO_TRACE); /* its thread's */
    hprof_put(writer, 4, count);
    for (size_t i = 0; i < count; i++) {
        hprof_reserve(writer, HPROF_ID);
        hprof_put(writer, HPROF_ID, first_frame + i);
    }
}

/* VisualVM expects records of one kind to stand together. */
static void write_traces(struct preamble *out)
{
    uint64_t first_frame = out->last_id + 1;
    const struct vm_references *references = &out->graph->vm_references;
    for (size_t i = 0; i < references->stacks.count; i++)
        for (size_t j = 0; j < references->threads.items[i].stack.count; j++)
            write_frame(out, &references->threads.items[i].stack.items[j],
                        references->stacks.items[i].frame_classes.items[j]);
    uint32_t serial = HPROF_NO_TRACE;
    write_trace(out->writer, serial, 0, 0);
    FOR_EACH(thread, references->threads) {
        write_trace(out->writer, ++serial, first_frame, thread->stack.count);
        first_frame += thread->stack.count;
    }
}

/* `first` and `second` are written where the tag has room for them. */
static void write_root(struct hprof_writer *writer, uint8_t tag, uint64_t object, uint32_t first, uint32_t second)
{
    const bool is_long = tag != ROOT_STICKY_CLASS && tag != ROOT_UNKNOWN;
    hprof_start_heap_record(writer, 1 + HPROF_ID + (is_long ? 8 : 0));
    hprof_put(writer, 1, tag);
    hprof_put(writer, HPROF_ID, object);
    if (is_long)
        hprof_put(writer, 8, (uint64_t)first << 32 | second);
}

/* As in HotSpot's dumps, what an unmounted virtual thread has on its stack is a root. */
static void write_roots(const struct preamble *out)
{
    const struct vm_references *vm_references = &out->graph->vm_references;
    for (uint32_t i = 0; i < vm_references->stacks.count; i++)
        if (vm_references->stacks.items[i].thread)
            write_root(out->writer, ROOT_THREAD, vm_references->stacks.items[i].thread, i + 1, FIRST_THREAD_TRACE + i);
    FOR_EACH(reference, vm_references->all) {
        const struct root_stack *stack =
            reference->kind >= VIA_THREAD ? &vm_references->stacks.items[reference->stack] : nullptr;
        if ((reference->owner != ROOT && !stack) || reference->kind == VIA_THREAD ||
            !is_object(vm_references->heap, reference->target))
            continue;
        if (stack && stack->thread)
            write_root(out->writer, reference->kind == VIA_JNI_LOCAL ? ROOT_JNI_LOCAL : ROOT_JAVA_FRAME,
                       reference->target, reference->stack + 1,
                       reference->index < stack->frame_classes.count ? reference->index : NO_INDEX);
        else if (reference->kind == VIA_CLASS && map_find(&out->classes.class_objects, reference->target))
            write_root(out->writer, ROOT_STICKY_CLASS, reference->target, 0, 0);
        else
            write_root(out->writer, reference->kind == VIA_JNI_GLOBAL ? ROOT_JNI_GLOBAL : ROOT_UNKNOWN,
                       reference->target, 0, 0);
    }
}

struct hprof_classes write_hprof_classes(struct core_graph *graph, struct hprof_writer *writer)
{
    const struct shape_table *shapes = &graph->heap.shapes;
    struct preamble out = {graph, graph->heap.vm, writer, .last_id = UINT64_C(1) << 62};
    plan_classes(&out);
    /* Readers want every name before the first segment. */
    SCOPED(arena_deinit) struct arena scratch = {0};
    static_entries *statics = ARENA_NEW(&scratch, static_entries, shapes->classes.count);
    for (size_t i = 0; i < shapes->classes.count; i++) {
        const struct hprof_class *plan = &out.classes.by_index[i];
        for (size_t j = 0; j < plan->own_count; j++)
            get_name_id(&out, plan->fields.items[j].name);
        get_name_id(&out, get_class_by_index(&graph->heap, i)->name);
        if (plan->id)
            statics[i] = collect_statics(&out, get_class_by_index(&graph->heap, i), plan->id, &scratch);
    }
    FOR_EACH(thread, graph->vm_references.threads)
        FOR_EACH(frame, thread->stack)
            name_frame(&out, frame);
    for (size_t i = 0; i < shapes->classes.count; i++)
        if (out.classes.by_index[i].id)
            write_class_name(&out, get_class_by_index(&graph->heap, i), &out.classes.by_index[i]);
    write_traces(&out);
    for (size_t i = 0; i < shapes->classes.count; i++)
        if (out.classes.by_index[i].id)
            write_class_dump(&out, get_class_by_index(&graph->heap, i), &out.classes.by_index[i], &statics[i]);
    write_roots(&out);
    string_map_deinit(&out.names);
    return out.classes;
}
