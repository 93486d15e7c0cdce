/* print: follows a path of Java fields, or of C fields. */
#include "shell/classes.h"
#include "shell/command.h"
#include "shell/java_text.h"
#include "shell/objects.h"
#include "shell/table.h"
#include "shell/types.h"
#include "vm/objects.h"

#include <ctype.h>

/* Takes ".name", "->name" or "[index]" off the path. An index keeps its first bracket. */
static const char *next_step(struct shell *shell, const char **path)
{
    const bool is_index = **path == '[';
    const char *start = *path + (starts_with(*path, "->") ? 2 : **path == '.');
    const size_t length = is_index ? strcspn(start, "]") : strcspn(start, ".[-");
    *path = start + length + ((is_index || !length) && start[length]);
    return arena_strndup(shell->arena, start, length);
}

static bool take_element(struct shell *shell, const struct java_class *class, const char *step,
                         struct java_value *value)
{
    const uint64_t array = value->bits, length = read_array_length(shell->vm, &value->reader, array);
    uint64_t index;
    if (string_equals(step, "length") || value->reader.status != READ_OK) {
        *value = (struct java_value){'I', length, value->reader};
        return true;
    }
    if (*step != '[')
        return SHELL_FAIL(shell, "an array has [INDEX] and length, but no '%s'", step);
    if (!parse_number(shell, step + 1, 10, &index))
        return false;
    if (index >= length)
        return SHELL_FAIL(shell, "index %" PRIu64 " is outside an array of %" PRIu64 " elements", index, length);
    *value = element_value(shell, class, array, index);
    return true;
}

/* Statics are inherited too. */
static bool take_static(struct shell *shell, const struct java_class *class, const char *name,
                        struct java_value *value_ret)
{
    for (uint32_t left = class->depth + 1; class && left; class = class_at(shell->vm, class->super), left--) {
        const struct class_fields statics = static_fields(shell->vm, class, shell->arena);
        const struct java_field *field = find_field(&statics, name);
        if (!check_fields(shell, class, &statics))
            return false;
        if (field) {
            *value_ret = field_value(shell, statics_of(shell, class), field);
            return true;
        }
    }
    return SHELL_FAIL(shell, "there is no field '%s'", name);
}

static bool take_step(struct shell *shell, const char *step, struct java_value *value)
{
    if (!is_reference_value(value) || !value->bits)
        return SHELL_FAIL(shell, "'%s' follows %s", step,
                          is_reference_value(value) ? "null" : "a value that is not an object");
    const struct java_class *class = take_object(shell, &value->bits);
    if (!class || class->is_array)
        return class && take_element(shell, class, step, value);
    const struct class_fields *fields = instance_fields(shell->vm, class);
    const struct java_field *field = find_field(fields, step);
    if (field)
        *value = field_value(shell, value->bits, field);
    return field ||
           (check_fields(shell, class, fields) &&
            (take_static(shell, class, step, value) || SHELL_FAIL(shell, "%s has no field '%s'", class->name, step)));
}

static bool print_java_path(struct shell *shell, struct java_value value, const char *path)
{
    while (*path && value.reader.status == READ_OK)
        if (!take_step(shell, next_step(shell, &path), &value))
            return false;
    if (!check_read(shell, &value.reader))
        return false;
    shell_print_line(shell, "%s = %s", word_at(shell, 0), value_text(shell, &value));
    const struct java_class *class = is_reference_value(&value) ? object_class(shell->vm, value.bits) : nullptr;
    return !class || string_equals(class->name, "java/lang/String") || print_object(shell, value.bits);
}

static bool take_member(struct shell *shell, const char **path, struct member_value *member)
{
    const char *rest = *path, *name = next_step(shell, &rest);
    if (!member->target)
        return SHELL_FAIL(shell, "'%s' follows a field that leads to no known structure", name);
    for (const struct layout_type *type = member->target; type; type = layout_super(&shell->vm->layout, type)) {
        FOR_EACH(field, type->fields) {
            if (string_equals(member_name(shell, field), name)) {
                *path = rest;
                *member = read_member_value(shell, type, field, member->value);
                return check_read(shell, &member->reader);
            }
        }
    }
    return SHELL_FAIL(shell, "%s has no field '%s'", member->target->name, name);
}

static bool print_c_path(struct shell *shell, const struct layout_type *type, uint64_t address, const char *path)
{
    struct member_value member = {.value = address, .target = type_at(shell, type, address)};
    if (!*path)
        return print_struct(shell, type, address);
    do {
        if (!take_member(shell, &path, &member))
            return false;
        if (*path && member.target && string_equals(member.target->name, "J9Object"))
            return print_java_path(shell, (struct java_value){'L', member.value, member.reader}, path);
    } while (*path);
    shell_print_line(shell, "%s", member_text(shell, &member));
    return true;
}

/* With dots for slashes, the class's name ends where one is found that has it. */
static bool print_from_class(struct shell *shell, const char *path)
{
    class_matches classes = {0};
    const char *dot = path;
    while (!classes.count && *dot && *(dot = strchrnul(dot + 1, '.')))
        classes = classes_matching(shell, arena_strndup(shell->arena, path, (size_t)(dot - path)));
    if (!classes.count)
        return SHELL_FAIL(
            shell,
            "a path starts with a loaded class and one of its statics, an object's address, vm, or TYPE@ADDRESS");
    const char *name = next_step(shell, &dot);
    bool has_succeeded = true;
    FOR_EACH(class, classes) {
        struct java_value value;
        if (classes.count > 1)
            shell_print_line(shell, "In !j9class " WIDE " // %s", (*class)->address, (*class)->name);
        has_succeeded &= take_static(shell, *class, name, &value) && print_java_path(shell, value, dot);
    }
    return has_succeeded;
}

bool run_print(struct shell *shell)
{
    const char *path = word_at(shell, 0), *rest = path, *root = next_step(shell, &rest), *at = strchr(root, '@');
    uint64_t address = shell->vm->address;
    if (isdigit((unsigned char)*root) || *root == '$')
        return parse_number(shell, root, 10, &address) &&
               print_java_path(shell, (struct java_value){'L', address, reader_of(shell->vm->core)}, rest);
    if (!at && !string_equals(root, "vm"))
        return print_from_class(shell, path);
    const char *name = at ? arena_strndup(shell->arena, root, (size_t)(at - root)) : "J9JavaVM";
    const struct layout_type *type = type_spelled(shell, name);
    if (at && !parse_number(shell, at + 1, 10, &address))
        return false;
    /* An object as reports and `info thread` label it. */
    if (!type && object_class(shell->vm, address))
        return print_java_path(shell, (struct java_value){'L', address, reader_of(shell->vm->core)}, rest);
    return type ? print_c_path(shell, type, address, rest) : SHELL_FAIL(shell, "the layout has no type %s", name);
}
