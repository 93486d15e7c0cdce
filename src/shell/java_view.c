/* x/j and info class. */
#include "gc/heap_walk.h"
#include "shell/command.h"
#include "shell/heap.h"
#include "shell/java_text.h"
#include "shell/objects.h"
#include "shell/table.h"

#include <ctype.h>

enum { SHOWN_ELEMENTS = 1024 };

static void print_statics(struct shell *shell, const struct java_class *class)
{
    const struct class_fields statics = static_fields(shell->vm, class, shell->arena);
    if (statics.fields.count)
        shell_print_line(shell, "\t  static fields for \"%s\"", class->name);
    else if (statics.is_reliable)
        shell_print_line(shell, "\t  \"%s\" has no static fields", class->name);
    FOR_EACH(field, statics.fields) {
        const struct java_value value = field_value(shell, statics_of(shell, class), field);
        shell_print_line(shell, "\t    %s = %s", field_declaration(shell, field), value_text(shell, &value));
    }
    if (!check_fields(shell, class, &statics))
        shell_print_line(shell, "\t  <%s>", shell->error.message);
    end_line(shell);
}

static void print_value(struct shell *shell, const char *label, const struct java_value *value,
                        address_list *references)
{
    shell_print_line(shell, "\t   %s%s", label, value_text(shell, value));
    if (is_reference_value(value) && value->bits)
        PUSH(shell->arena, *references, value->bits);
}

static bool print_elements(struct shell *shell, const struct java_class *class, uint64_t array,
                           address_list *references)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint32_t length = read_array_length(shell->vm, &reader, array);
    for (uint32_t i = 0; i < min_u64(length, SHOWN_ELEMENTS) && reader.status == READ_OK; i++) {
        const struct java_value value = element_value(shell, class, array, i);
        print_value(shell, TEXT(shell, "%" PRIu32 ":\t", i), &value, references);
        reader = value.reader;
    }
    if (length > SHOWN_ELEMENTS)
        shell_print_line(shell, "\t   For the rest: !j9indexableobject " HEX " %d %" PRIu32, array, SHOWN_ELEMENTS,
                         length);
    return check_read(shell, &reader);
}

static bool print_fields(struct shell *shell, const struct java_class *class, uint64_t object, address_list *references)
{
    const struct class_fields *fields = instance_fields(shell->vm, class);
    const struct java_class *owner = nullptr;
    if (!check_fields(shell, class, fields))
        return false;
    FOR_EACH(field, fields->fields) {
        if (field->is_hidden)
            continue;
        if (field->owner != owner)
            shell_print_line(shell, "\t   %s:",
                             field->owner == class ? "declared fields"
                                                   : TEXT(shell, "fields inherited from \"%s\"", field->owner->name));
        owner = field->owner;
        const struct java_value value = field_value(shell, object, field);
        print_value(shell, TEXT(shell, " %s = ", field_declaration(shell, field)), &value, references);
    }
    return true;
}

static bool print_java_object(struct shell *shell, uint64_t object)
{
    const struct java_class *class = take_object(shell, &object);
    if (!class)
        return false;
    struct arena *outer = begin_scratch(shell);
    address_list references = {0};
    shell_print_line(shell, "\t  %s @ " HEX, class->name, object);
    const bool has_succeeded = (class->is_array ? print_elements : print_fields)(shell, class, object, &references);
    shell_print_line(shell, "\n\t    references:%s", references.count || !has_succeeded ? "" : " <none>");
    FOR_EACH(reference, references)
        shell_printf(shell, "%s " HEX, reference == references.items ? " \t     " : "", *reference);
    shell_printf(shell, references.count ? "\n\n" : "\n");
    end_scratch(shell, outer);
    return has_succeeded;
}

bool run_examine_java(struct shell *shell)
{
    const char *word = word_at(shell, 0);
    uint64_t address;
    class_matches classes = {0};
    if (!isdigit((unsigned char)*word))
        classes = classes_matching(shell, word);
    if (!classes.count && !parse_number(shell, word, 16, &address))
        return SHELL_FAIL(shell, "'%s' is neither an address nor the name of a loaded class", word);
    shell_print_line(shell, "\t %s\n", heap_title(shell));
    if (!classes.count)
        return print_java_object(shell, address);
    FOR_EACH(class, classes)
        print_statics(shell, *class);
    address_list objects;
    bool has_succeeded = collect_instances(shell, &classes, &objects);
    for (size_t i = 0; i < objects.count && should_continue(shell); i++)
        has_succeeded &= print_java_object(shell, objects.items[i]);
    if (has_succeeded && !objects.count)
        shell_print_line(shell, "\t  <no object of class \"%s\" exists>", word);
    return has_succeeded;
}

static void print_ancestry(struct shell *shell, const struct java_class *class, uint32_t depth)
{
    class_matches chain = {0};
    for (; class && chain.count <= depth; class = class_at(shell->vm, class->super))
        PUSH(shell->arena, chain, class);
    shell_print_line(shell, "Inheritance chain....\n");
    for (size_t i = 0; i < chain.count; i++)
        shell_print_line(shell, "\t%*s%s", 3 * (int)min_u64(i, 32), "", chain.items[chain.count - 1 - i]->name);
}

static void print_members(struct shell *shell, const struct java_class *class, bool is_interface)
{
    shell_print_line(shell, "\nFields......\n");
    print_statics(shell, class);
    const struct class_fields *fields = instance_fields(shell->vm, class);
    size_t declared = 0;
    FOR_EACH(field, fields->fields) {
        if (field->is_hidden || field->owner != class)
            continue;
        if (!declared++)
            shell_print_line(shell, "\t  non-static fields for \"%s\"", class->name);
        shell_print_line(shell, "\t    %s", field_declaration(shell, field));
    }
    if (!declared && (fields->is_reliable || is_interface))
        shell_print_line(shell, "\t  \"%s\" has no non-static fields", class->name);
    shell_print_line(shell, "\n\nMethods......\n");
    const address_list methods = class_methods(shell->vm, class, shell->arena);
    FOR_EACH(address, methods) {
        const struct java_method *method = method_at(shell->vm, *address);
        if (!method) {
            shell_print_line(shell, "!j9method " WIDE " cannot be read", *address);
            continue;
        }
        const struct rom_method *rom = &method->rom;
        shell_print_line(shell, "Bytecode range(s): %s:  %s%s",
                         rom->modifiers & ACC_NATIVE ? ""
                                                     : TEXT(shell, "%" PRIx64 " -- %" PRIx64, rom->bytecodes,
                                                            rom->bytecodes + rom->bytecode_size),
                         modifier_words(shell, rom->modifiers, OF_METHOD),
                         method_declaration(shell, method->name, method->signature));
    }
    end_line(shell);
}

/* `tally` is nullptr if the heap could not be walked. */
static void print_class(struct shell *shell, const struct java_class *class, const struct object_totals *tally)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t loader = GET(shell->vm, &reader, class->loader, J9ClassLoader, classLoaderObject);
    const bool is_member = get_named(shell, &reader, class->rom, "J9ROMClass", "outerClassName") != 0;
    const uint32_t flags =
        (uint32_t)get_named(shell, &reader, class->rom, "J9ROMClass", is_member ? "memberAccessFlags" : "modifiers");
    /* The VM gives an interface Object as its superclass, where Java gives it none. */
    const bool is_interface = flags & ACC_INTERFACE;
    shell_print_line(shell, "name = %s\n", class->name);
    shell_print_line(shell, "\tID = " HEX "    superID = %s    ", class->address,
                     class->super && !is_interface ? TEXT(shell, HEX, class->super) : "<no superclass>");
    if (reader.status == READ_OK)
        shell_print_line(shell, "\tclassLoader = " HEX "    modifiers: %s\n", loader,
                         modifier_words(shell, flags, OF_CLASS));
    if (tally) {
        shell_print_line(shell, "\tnumber of instances:     %" PRIu64, tally->instances);
        shell_print_line(shell, "\ttotal size of instances on the heap: %" PRIu64 " bytes\n", tally->bytes);
    }
    print_ancestry(shell, class, is_interface ? 0 : class->depth);
    if (!class->is_array)
        print_members(shell, class, is_interface);
}

struct class_row {
    const struct java_class *class;
    struct object_totals tally;
    uint64_t key;
};

static int compare_rows(const void *a, const void *b)
{
    const struct class_row *left = a, *right = b;
    return compare_u64(left->key, right->key) ?: strcmp(left->class->name, right->class->name)
                                              ?: compare_u64(left->class->address, right->class->address);
}

static void print_table(struct shell *shell, const struct heap *heap, const class_matches *classes, const char *order)
{
    LIST(struct class_row) rows = {0};
    struct object_totals total = {0};
    FOR_EACH(class, *classes) {
        const struct object_totals tally = get_class_totals(heap, (*class)->address);
        PUSH(shell->arena, rows,
             (struct class_row){*class, tally,
                                string_equals(order, "count")  ? tally.instances
                                : string_equals(order, "size") ? tally.bytes
                                                               : 0});
        total.instances += tally.instances;
        total.bytes += tally.bytes;
    }
    SORT(rows, compare_rows);
    shell_print_line(shell, "\n%16s%20s  class name", "instances", "total size on heap");
    FOR_EACH(row, rows)
        shell_print_line(shell, "%16" PRIu64 "%20" PRIu64 "  %s", row->tally.instances, row->tally.bytes,
                         row->class->name);
    shell_print_line(shell, "\n\t Total number of objects: %" PRIu64, total.instances);
    shell_print_line(shell, "\t Total size of objects: %" PRIu64, total.bytes);
}

bool run_info_class(struct shell *shell)
{
    const char *name = "*", *order = "name";
    FOR_EACH(word, shell->words)
        *(starts_with(*word, "-sort:") ? &order : &name) =
            *word + (starts_with(*word, "-sort:") ? strlen("-sort:") : 0);
    if (!string_equals(order, "name") && !string_equals(order, "count") && !string_equals(order, "size"))
        return SHELL_FAIL(shell, "-sort: takes name, count or size");
    const class_matches classes = classes_named_by(shell, name);
    SCOPED(heap_deinit) struct heap heap = {0};
    struct error error;
    if (!classes.count)
        return false;
    const bool is_counted = scan_heap(&heap, shell->vm, &(struct scan_options){0}, &error);
    if (strchr(name, '*') && is_counted)
        print_table(shell, &heap, &classes, order);
    for (size_t i = 0; !strchr(name, '*') && i < classes.count; i++) {
        const struct object_totals tally =
            is_counted ? get_class_totals(&heap, classes.items[i]->address) : (struct object_totals){0};
        print_class(shell, classes.items[i], is_counted ? &tally : nullptr);
    }
    if (!is_counted)
        return (shell->vm->core->is_shrunk && !strchr(name, '*')) || SHELL_FAIL(shell, "%s", error.message);
    return heap.is_complete || SHELL_FAIL(shell, "the heap walk is incomplete, so the totals may be too low");
}
