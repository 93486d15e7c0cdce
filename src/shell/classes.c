/* Finding classes and methods, and showing a class's statics, shape and vtables. */
#include "shell/classes.h"

#include "model/class_pattern.h"
#include "shell/command.h"
#include "shell/java_text.h"
#include "shell/table.h"
#include "vm/containers.h"
#include "vm/objects.h"

#include <ctype.h>
#include <fnmatch.h>

enum { MOST_DIMENSIONS = 255, MOST_VTABLE_ENTRIES = 1 << 20 };

/* "java/lang/String[]" */
static const char *source_name(struct shell *shell, const struct java_class *class)
{
    const char *brackets = "";
    for (const struct java_class *component; class->is_array && strlen(brackets) / 2 < MOST_DIMENSIONS &&
                                             (component = class_at(shell->vm, class->component));
         class = component)
        brackets = TEXT(shell, "%s[]", brackets);
    return *brackets ? TEXT(shell, "%s%s", class->name, brackets) : class->name;
}

class_matches classes_matching(struct shell *shell, const char *pattern)
{
    class_matches matches = {0};
    const struct class_list *list = vm_classes(shell->vm);
    pattern = compile_class_pattern(pattern, shell->arena);
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(shell->vm, listed->address);
        if (class && matches_class_pattern(pattern, class->name))
            PUSH(shell->arena, matches, class);
    }
    return matches;
}

method_matches methods_matching(struct shell *shell, const char *pattern)
{
    const char *signature = strchrnul(pattern, '('), *dot = memrchr(pattern, '.', (size_t)(signature - pattern));
    const char *start = dot ? dot + 1 : pattern;
    const char *name = wildcard_pattern(shell->arena, arena_strndup(shell->arena, start, (size_t)(signature - start)));
    const class_matches classes =
        classes_matching(shell, dot ? arena_strndup(shell->arena, pattern, (size_t)(dot - pattern)) : "*");
    signature = *signature ? wildcard_pattern(shell->arena, signature) : "*";
    method_matches matches = {0};
    FOR_EACH(class, classes) {
        SCOPED(arena_deinit) struct arena scratch = {0};
        const address_list methods = class_methods(shell->vm, *class, &scratch);
        FOR_EACH(address, methods) {
            const struct java_method *method = method_at(shell->vm, *address);
            if (method && fnmatch(name, method->name, 0) == 0 && fnmatch(signature, method->signature, 0) == 0)
                PUSH(shell->arena, matches, method);
        }
    }
    return matches;
}

class_matches classes_named_by(struct shell *shell, const char *word)
{
    class_matches matches = {0};
    uint64_t address;
    if (!isdigit((unsigned char)*word) && *word != '$') {
        matches = classes_matching(shell, word);
        if (!matches.count)
            error_set(&shell->error, ERROR_NOT_FOUND, "no class is named %s", word);
    } else if (parse_number(shell, word, 10, &address)) {
        if (class_at(shell->vm, address))
            PUSH(shell->arena, matches, class_at(shell->vm, address));
        else
            refuse_address(shell, address, "class");
    }
    return matches;
}

bool check_class_list(struct shell *shell)
{
    return vm_classes(shell->vm)->is_complete || SHELL_FAIL(shell, "the list of classes is incomplete");
}

bool check_fields(struct shell *shell, const struct java_class *class, const struct class_fields *fields)
{
    return fields->is_reliable ||
           SHELL_FAIL(shell, "the fields of %s %s", class->name,
                      shell->vm->core->is_shrunk ? "were removed when the core was shrunk"
                                                 : "are unreadable, or do not match the instance size");
}

static void note_removed_methods(struct shell *shell)
{
    if (shell->vm->core->is_shrunk)
        shell_print_line(shell, "Only some methods were kept when the core was shrunk.");
}

bool run_classforname(struct shell *shell)
{
    const class_matches classes = classes_matching(shell, word_at(shell, 0));
    shell_print_line(shell, "Searching for classes named '%s' in VM=%" PRIx64, word_at(shell, 0), shell->vm->address);
    FOR_EACH(class, classes)
        shell_print_line(shell, "!j9class " WIDE " named %s", (*class)->address, source_name(shell, *class));
    shell_print_line(shell, "Found %zu class(es) named %s", classes.count, word_at(shell, 0));
    return check_class_list(shell);
}

bool run_romclassforname(struct shell *shell)
{
    const class_matches classes = classes_matching(shell, word_at(shell, 0));
    SCOPED(map_deinit) struct map seen = {0};
    size_t count = 0;
    shell_print_line(shell, "Searching for ROMClasses named '%s' in VM=%" PRIx64, word_at(shell, 0),
                     shell->vm->address);
    FOR_EACH(class, classes) {
        if ((*class)->is_array || !map_add(&seen, (*class)->rom))
            continue;
        shell_print_line(shell, "!j9romclass " WIDE " named %s", (*class)->rom, (*class)->name);
        count++;
    }
    shell_print_line(shell, "Found %zu ROMClass(es) named %s", count, word_at(shell, 0));
    return check_class_list(shell);
}

bool run_methodforname(struct shell *shell)
{
    const method_matches methods = methods_matching(shell, word_at(shell, 0));
    shell_print_line(shell, "Searching for methods named '%s' in VM=" WIDE "...", word_at(shell, 0),
                     shell->vm->address);
    FOR_EACH(method, methods)
        shell_print_line(shell, "!j9method " WIDE " --> %s.%s%s", (*method)->address, (*method)->class->name,
                         (*method)->name, (*method)->signature);
    shell_print_line(shell, "Found %zu method(s) named %s", methods.count, word_at(shell, 0));
    note_removed_methods(shell);
    return check_class_list(shell);
}

bool run_findmethodfrompc(struct shell *shell)
{
    uint64_t pc;
    if (!address_word(shell, 0, &pc))
        return false;
    shell_print_line(shell, "Searching for PC=" WIDE " in VM=" WIDE "...", pc, shell->vm->address);
    const method_matches methods = methods_matching(shell, "*");
    FOR_EACH(method, methods) {
        if (pc - (*method)->rom.bytecodes >= (*method)->rom.bytecode_size)
            continue;
        shell_print_line(shell, "!j9method " WIDE " %s", (*method)->address, method_full_name(shell->vm, *method));
        shell_print_line(shell, "Bytecode PC offset = " WIDE, pc - (*method)->rom.bytecodes);
        return true;
    }
    shell_print_line(shell, "Not found");
    note_removed_methods(shell);
    return check_class_list(shell);
}

static bool for_each_named(struct shell *shell, bool (*print)(struct shell *shell, const struct java_class *class))
{
    const class_matches classes = classes_named_by(shell, word_at(shell, 0));
    bool has_succeeded = classes.count;
    FOR_EACH(class, classes)
        has_succeeded &= print(shell, *class);
    return has_succeeded;
}

static const char *static_text(struct shell *shell, const struct java_value *value, const struct java_field *field)
{
    if (value->reader.status != READ_OK)
        return fault_text(shell, &value->reader);
    if (field->is_reference)
        return TEXT(shell, "!j9object " WIDE, value->bits);
    if (value->type == 'F' || value->type == 'D')
        return TEXT(shell, "0x%0*" PRIX64 " (%s)", 2 * field->size, value->bits,
                    real_text(shell, value->bits, value->type == 'F'));
    return TEXT(shell, "0x%0*" PRIX64 " (%" PRId64 ")", 2 * field->size, value->bits,
                field->size == SLOT ? (int64_t)value->bits : (int32_t)value->bits);
}

static bool print_statics(struct shell *shell, const struct java_class *class)
{
    const struct vm *vm = shell->vm;
    const struct class_fields statics = static_fields(shell->vm, class, shell->arena);
    struct reader reader = reader_of(vm->core);
    struct rom_field shape = {.next = GET(vm, &reader, class->rom, J9ROMClass, romFields)};
    shell_print_line(shell, "Static fields in %s:", class->name);
    FOR_EACH(field, statics.fields) {
        do
            shape = read_rom_field(vm, &reader, shape.next);
        while (!(shape.modifiers & ACC_STATIC) && reader.status == READ_OK);
        const struct java_value value = field_value(shell, statics_of(shell, class), field);
        shell_print_line(shell, "\t" WIDE " %s %s (!j9romstaticfieldshape " WIDE ") = %s",
                         statics_of(shell, class) + field->offset, field->name, field->signature, shape.address,
                         static_text(shell, &value, field));
    }
    return check_fields(shell, class, &statics);
}

static bool print_shape(struct shell *shell, const struct java_class *class)
{
    struct reader reader = reader_of(shell->vm->core);
    if (class->is_array || (GET(shell->vm, &reader, class->rom, J9ROMClass, modifiers) & ACC_INTERFACE)) {
        shell_print_line(shell, "Instance fields in %s:", class->name);
        shell_print_line(shell, "None: it is %s.", class->is_array ? "an array class" : "an interface");
        return true;
    }
    const struct class_fields *fields = instance_fields(shell->vm, class);
    shell_print_line(shell, "Instance fields in %s:", class->name);
    shell_print_line(shell, "\noffset     name\tsignature\t(declaring class)");
    FOR_EACH(field, fields->fields)
        shell_print_line(shell, "%" PRIu32 "\t%s\t%s\t(%s)%s", field->offset - shell->vm->objects.reference_size,
                         field->name, field->signature, field->owner->name, field->is_hidden ? " <hidden>" : "");
    shell_print_line(shell, "\nTotal instance size: %" PRIu64, class->instance_size);
    return check_fields(shell, class, fields);
}

/* The interpreter's vtable follows the class. The JIT's mirrors it, growing down from the class's start. */
static bool print_vtables(struct shell *shell, const struct java_class *class)
{
    struct vm *vm = shell->vm;
    struct reader reader = reader_of(vm->core);
    const uint64_t size = GET(vm, &reader, class->address + SIZE_OF(vm, J9Class), J9VTableHeader, size);
    const bool has_jit = GET(vm, &reader, vm->address, J9JavaVM, jitConfig) != 0;
    if (size > MOST_VTABLE_ENTRIES)
        reader_fail(&reader, READ_INVALID, class->address + SIZE_OF(vm, J9Class));
    if (!check_read(shell, &reader))
        return false;
    shell_print_line(shell, "VTable for j9class " WIDE "  (size=%" PRIu64 " - 1 for skipped resolve method)",
                     class->address, size);
    shell_print_line(shell, has_jit ? "\tInterpreted\t\tJitted\n" : "\tInterpreted\n");
    for (uint64_t i = 0; i < size; i++) {
        const uint64_t offset = SIZE_OF(vm, J9Class) + SIZE_OF(vm, J9VTableHeader) + i * SLOT;
        const uint64_t address = read_u64(&reader, class->address + offset);
        const uint64_t compiled = has_jit ? read_u64(&reader, class->address + SIZE_OF(vm, J9Class) - offset) : 0;
        const struct java_method *method = method_at(vm, address);
        if (!check_read(shell, &reader))
            return false;
        shell_print_line(shell, " %" PRIu64 "\t!j9method " WIDE "%s\t%s", i, address,
                         has_jit ? TEXT(shell, "\t" WIDE, compiled) : "",
                         method ? method_full_name(vm, method) : "<unknown method>");
    }
    return true;
}

bool run_j9statics(struct shell *shell)
{
    return for_each_named(shell, print_statics);
}

bool run_j9classshape(struct shell *shell)
{
    return for_each_named(shell, print_shape);
}

bool run_j9vtables(struct shell *shell)
{
    return for_each_named(shell, print_vtables);
}
