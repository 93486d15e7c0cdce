#include "vm/java_fields.h"

#include "util/text.h"
#include "vm/containers.h"
#include "vm/rom.h"

#include <elf.h>

enum { MOST_FIELDS = 1 << 16, DEEPEST_HIERARCHY = 512, NO_BACKFILL = 0 };

/* The VM lays fields out in this order. */
enum field_group { EIGHT_BYTES, REFERENCES, FOUR_BYTES, GROUP_COUNT };

static enum field_group group_of(const struct java_field *field)
{
    return field->is_reference ? REFERENCES : field->size == 8 ? EIGHT_BYTES : FOUR_BYTES;
}

static struct java_field read_shape(struct vm *vm, struct reader *reader, const struct java_class *owner,
                                    uint64_t shape)
{
    const uint64_t names = AT(vm, shape, J9ROMFieldShape, nameAndSignature);
    const uint32_t modifiers = (uint32_t)GET(vm, reader, shape, J9ROMFieldShape, modifiers);
    const bool is_reference = modifiers & VALUE_OF(vm, J9FieldFlagObject);
    const uint8_t reference_size = modifiers & ACC_STATIC ? SLOT : vm->objects.reference_size;
    return (struct java_field){
        .name = read_member_name(vm, reader, names) ?: "?",
        .signature = read_member_signature(vm, reader, names) ?: "?",
        .owner = owner,
        .modifiers = modifiers,
        .size = is_reference                                  ? reference_size
                : modifiers & VALUE_OF(vm, J9FieldSizeDouble) ? 8
                                                              : 4,
        .is_reference = is_reference,
    };
}

static void add_declared(struct vm *vm, struct reader *reader, const struct java_class *class, bool statics,
                         struct arena *arena, struct class_fields *list)
{
    const uint64_t count = class->is_array ? 0 : GET(vm, reader, class->rom, J9ROMClass, romFieldCount);
    uint64_t shape = GET(vm, reader, class->rom, J9ROMClass, romFields);
    if (count > MOST_FIELDS)
        reader_fail(reader, READ_INVALID, class->rom);
    for (uint64_t i = 0; i < count && reader->status == READ_OK; i++) {
        const struct rom_field field = read_rom_field(vm, reader, shape);
        if (((field.modifiers & ACC_STATIC) != 0) == statics)
            PUSH(arena, list->fields, read_shape(vm, reader, class, shape));
        shape = field.next;
    }
}

static void add_vm_word(struct vm *vm, const struct java_class *class, const char *name, struct class_fields *list)
{
    PUSH(vm->arena, list->fields,
         (struct java_field){.name = name,
                             .signature = vm->objects.compressed ? "I" : "J",
                             .owner = class,
                             .size = vm->objects.reference_size,
                             .is_hidden = true});
}

static void add_hidden(struct vm *vm, struct reader *reader, const struct java_class *class,
                       const struct java_class *super, bool has_own_lock, struct class_fields *list)
{
    if (has_own_lock)
        add_vm_word(vm, class, "lockword", list);
    if (GET(vm, reader, class->address, J9Class, finalizeLinkOffset) &&
        !(super && GET(vm, reader, super->address, J9Class, finalizeLinkOffset)))
        add_vm_word(vm, class, "finalizeLink", list);
    SCOPED(arena_deinit) struct arena scratch = {0};
    uint64_t hidden = GET(vm, reader, vm->address, J9JavaVM, hiddenInstanceFields);
    for (struct loop_guard guard = {0}; has_next_node(&guard, reader, hidden);
         hidden = GET(vm, reader, hidden, J9HiddenInstanceField, next)) {
        const uint64_t name = GET(vm, reader, hidden, J9HiddenInstanceField, className);
        if (name && !string_equals(read_utf8(reader, name, &scratch), class->name))
            continue;
        const uint64_t shape = GET(vm, reader, hidden, J9HiddenInstanceField, shape);
        PUSH(vm->arena, list->fields, read_shape(vm, reader, class, shape))->is_hidden = true;
    }
}

/* A run of one class's own fields, still to be given offsets. */
struct placement {
    struct java_field *first, *end;
    uint64_t next;     /* the first free offset */
    uint64_t backfill; /* a spare 4-byte slot before it */
};

static struct java_field *first_of(const struct placement *run, enum field_group group, bool hidden)
{
    for (struct java_field *field = run->first; field < run->end; field++)
        if (group_of(field) == group && field->is_hidden == hidden && field->size == 4)
            return field;
    return nullptr;
}

static void place(struct placement *run)
{
    bool needs_alignment = false;
    for (const struct java_field *field = run->first; field < run->end; field++)
        needs_alignment |= field->size == 8;
    if (needs_alignment && run->next % 8) {
        run->backfill = run->next;
        run->next += 4;
    }
    struct java_field *filler = nullptr;
    for (int choice = 0; run->backfill != NO_BACKFILL && !filler && choice < 4; choice++)
        filler = first_of(run, choice % 2 ? REFERENCES : FOUR_BYTES, choice >= 2);
    if (filler)
        filler->offset = (uint32_t)run->backfill;
    for (enum field_group group = EIGHT_BYTES; group < GROUP_COUNT; group++) {
        for (struct java_field *field = run->first; field < run->end; field++) {
            if (field != filler && group_of(field) == group) {
                field->offset = (uint32_t)run->next;
                run->next += field->size;
            }
        }
    }
}

/* Old releases do not record it. A wrong guess shows in the class's size. */
static uint64_t cache_line_size(const struct vm *vm, struct reader *reader)
{
    if (HAS(vm, J9JavaVM, dCacheLineSize))
        return GET(vm, reader, vm->address, J9JavaVM, dCacheLineSize);
    const uint16_t machine = vm->core->cpu->elf_machine;
    return machine == EM_S390 ? 256 : machine == EM_PPC64 ? 128 : 64;
}

/* @Contended: the declared fields get cache lines of their own, after the hidden ones. */
static void place_contended(struct placement *run, uint64_t line_size)
{
    struct java_field *hidden = run->first;
    while (hidden < run->end && !hidden->is_hidden)
        hidden++;
    struct placement hidden_run = {hidden, run->end, run->next, NO_BACKFILL};
    place(&hidden_run);
    struct placement declared_run = {run->first, hidden, (hidden_run.next & ~UINT64_C(7)) + line_size, NO_BACKFILL};
    place(&declared_run);
    run->next = round_up(declared_run.next, line_size);
}

static bool is_marked_as_reference(const struct vm *vm, struct reader *reader, uint64_t description, uint32_t offset)
{
    const uint64_t slot = offset / vm->objects.reference_size - 1;
    if (description & 1)
        return slot < 63 && (description >> (slot + 1) & 1);
    return read_u64(reader, description + slot / 64 * SLOT) >> slot % 64 & 1;
}

static bool agrees_with_class(const struct vm *vm, struct reader *reader, const struct java_class *class,
                              const struct placement *run)
{
    if (round_up(run->next, 8) != class->instance_size + vm->objects.reference_size)
        return false;
    const uint64_t description = GET(vm, reader, class->address, J9Class, instanceDescription);
    for (const struct java_field *field = run->first; field < run->end; field++)
        if (!field->is_hidden && field->is_reference != is_marked_as_reference(vm, reader, description, field->offset))
            return false;
    return true;
}

/* `inherited` is nullptr for Object. */
static struct class_fields lay_out(struct vm *vm, const struct java_class *class, const struct java_class *super,
                                   const struct class_fields *inherited)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t header = vm->objects.reference_size;
    struct placement run = {.next = header, .backfill = NO_BACKFILL};
    struct class_fields list = {0};
    /* A class that extends Object decides afresh on a lock word, and takes back the room of Object's. */
    const bool starts_afresh = !super || (super->depth == 0 && super->lock_offset != class->lock_offset);
    if (!starts_afresh) {
        run.next += super->instance_size;
        const uint64_t backfill = GET(vm, &reader, super->address, J9Class, backfillOffset);
        run.backfill = backfill < run.next ? backfill : NO_BACKFILL;
        FOR_EACH(field, inherited->fields)
            PUSH(vm->arena, list.fields, *field);
    }
    const size_t own = list.fields.count;
    add_declared(vm, &reader, class, false, vm->arena, &list);
    const bool has_own_lock = class->lock_offset >= 0 && (!super || super->lock_offset != class->lock_offset);
    add_hidden(vm, &reader, class, super, has_own_lock, &list);
    if (list.fields.items) {
        run.first = list.fields.items + own;
        run.end = list.fields.items + list.fields.count;
    }
    const bool is_contended =
        GET(vm, &reader, class->rom, J9ROMClass, extraModifiers) & VALUE_OF(vm, J9AccClassIsContended);
    const uint64_t line_size = is_contended ? cache_line_size(vm, &reader) : 0;
    if (line_size)
        place_contended(&run, line_size);
    else
        place(&run);
    list.is_reliable = (!inherited || inherited->is_reliable) && agrees_with_class(vm, &reader, class, &run) &&
                       reader.status == READ_OK;
    return list;
}

const struct class_fields *instance_fields(struct vm *vm, const struct java_class *class)
{
    /* Superclasses first, without recursion. */
    const struct java_class *chain[DEEPEST_HIERARCHY];
    size_t count = 0;
    const struct java_class *super = class;
    for (; super && !super->instance_fields && count < DEEPEST_HIERARCHY; super = class_at(vm, super->super))
        chain[count++] = super;
    while (count--) {
        struct class_fields *fields = ARENA_NEW(vm->arena, struct class_fields, 1);
        const bool has_its_super = super ? super->instance_fields != nullptr : chain[count]->depth == 0;
        if (chain[count]->is_array)
            fields->is_reliable = true;
        else if (has_its_super)
            *fields = lay_out(vm, chain[count], super, super ? super->instance_fields : nullptr);
        ((struct java_class *)chain[count])->instance_fields = fields;
        super = chain[count];
    }
    return class->instance_fields;
}

struct class_fields static_fields(struct vm *vm, const struct java_class *class, struct arena *arena)
{
    static const enum field_group order[] = {REFERENCES, FOUR_BYTES, EIGHT_BYTES};
    struct reader reader = reader_of(vm->core);
    struct class_fields list = {0};
    add_declared(vm, &reader, class, true, arena, &list);
    uint32_t offset = 0;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        FOR_EACH(field, list.fields) {
            if (group_of(field) == order[i]) {
                field->offset = offset;
                offset += SLOT;
            }
        }
    }
    list.is_reliable = reader.status == READ_OK;
    return list;
}

const struct java_field *find_field(const struct class_fields *fields, const char *name)
{
    for (size_t i = fields->fields.count; fields->is_reliable && i-- > 0;)
        if (string_equals(fields->fields.items[i].name, name))
            return &fields->fields.items[i];
    return nullptr;
}

struct j9t_number static_value(struct vm *vm, const struct java_class *class, const char *name)
{
    if (!class->static_fields) {
        struct class_fields *fields = ARENA_NEW(vm->arena, struct class_fields, 1);
        *fields = static_fields(vm, class, vm->arena);
        ((struct java_class *)class)->static_fields = fields;
    }
    const struct java_field *field = find_field(class->static_fields, name);
    if (!field)
        return (struct j9t_number){0};
    struct reader reader = reader_of(vm->core);
    const uint64_t statics = GET(vm, &reader, class->address, J9Class, ramStatics);
    const uint64_t value = read_integer(&reader, statics + field->offset, field->size);
    return (struct j9t_number){reader.status == READ_OK, value};
}
