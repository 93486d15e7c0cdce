#include "shell/types.h"

#include "native/native.h"
#include "shell/command.h"
#include "vm/containers.h"
#include "vm/methods.h"
#include "vm/objects.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_STRING = 1024, POOL_FLAG_BITS = 0xf };

static const char *with_replaced(struct shell *shell, const char *text, const char *part, const char *replacement)
{
    char *result = nullptr, *end = nullptr;
    for (const char *found; (found = strstr(text, part)); text = found + strlen(part)) {
        if (!result)
            result = end = ARENA_NEW(shell->arena, char, (strlen(text) + 1) * strlen(replacement));
        end = stpcpy(mempcpy(end, text, (size_t)(found - text)), replacement);
    }
    return result ? (stpcpy(end, text), result) : text;
}

const struct layout_type *type_spelled(struct shell *shell, const char *name)
{
    name = with_replaced(shell, with_replaced(shell, name, "::", "__"), "$", "__");
    FOR_EACH(type, shell->vm->layout.types)
        if (strcasecmp(type->name, name) == 0)
            return type;
    return nullptr;
}

const char *type_command(struct shell *shell, const char *name)
{
    char *command = TEXT(shell, "!%s", with_replaced(shell, name, "__", "$"));
    for (char *letter = command; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return command;
}

const struct layout_type *type_at(struct shell *shell, const struct layout_type *declared, uint64_t address)
{
    const struct layout *layout = &shell->vm->layout;
    if (!declared->super)
        return declared;
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t id = read_field(&reader, address, layout_find(layout, declared, "_typeId", SLOT));
    const char *name = id ? read_c_string(&reader, id, LONGEST_STRING, shell->arena) : nullptr;
    return (name ? layout_type(layout, name) : nullptr) ?: declared;
}

/* "const struct A::B*" gives "A__B", and "J9SRP(J9UTF8)" gives "J9UTF8". */
static const char *bare_name(struct shell *shell, const char *type)
{
    static const char *const prefixes[] = {"const ", "volatile ", "struct ", "class ", "union ", "enum "};
    type = strchr(type, '(') ? strrchr(type, '(') + 1 : type;
    for (size_t i = 0; i < 2 * COUNT_OF(prefixes); i++)
        if (starts_with(type, prefixes[i % COUNT_OF(prefixes)]))
            type = strchr(type, ' ') + 1;
    return with_replaced(shell, arena_strndup(shell->arena, type, strcspn(type, "*[) ")), "::", "__");
}

static bool is_reference_field(const struct layout_field *field)
{
    return ends_with(field->type, "fj9object_t") || ends_with(field->type, "fomrobject_t");
}

static const struct layout_type *target_of(struct shell *shell, const struct member_value *member)
{
    const char *type = member->field->type;
    if (member->access.kind == SCALAR_UNSIGNED || member->access.kind == SCALAR_SIGNED || string_contains(type, "**") ||
        string_contains(type, "[") || string_contains(type, "(J9SRP"))
        return nullptr;
    return layout_type(&shell->vm->layout, ends_with(type, "j9object_t") ? "J9Object" : bare_name(shell, type));
}

struct member_value read_member_value(struct shell *shell, const struct layout_type *type,
                                      const struct layout_field *field, uint64_t base)
{
    const struct vm *vm = shell->vm;
    struct member_value member = {field, layout_access(&vm->layout, type, field, vm->objects.reference_size),
                                  reader_of(vm->core), base + field->offset, nullptr};
    if (member.access.kind != NOT_SCALAR)
        member.value = read_field(&member.reader, base, member.access);
    member.target = target_of(shell, &member);
    if (member.target && member.reader.status == READ_OK)
        member.target = type_at(shell, member.target, member.value);
    return member;
}

static const char *object_note(struct shell *shell, uint64_t address)
{
    const struct java_class *class = object_class(shell->vm, address);
    struct reader reader = reader_of(shell->vm->core);
    read_u32(&reader, address);
    return class ? class->name : reader.status == READ_OK ? "<no object>" : fault_text(shell, &reader);
}

static const char *struct_note(struct shell *shell, const char *type, uint64_t address)
{
    struct vm *vm = shell->vm;
    struct reader reader = reader_of(vm->core);
    const struct java_class *class = string_equals(type, "J9Class") ? class_at(vm, address) : nullptr;
    const struct java_method *method = string_equals(type, "J9Method") ? method_at(vm, address) : nullptr;
    const struct vm_thread *thread = string_equals(type, "J9VMThread") ? thread_at(vm, address) : nullptr;
    if (string_equals(type, "J9Object"))
        return object_note(shell, address);
    if (string_equals(type, "J9ClassLoader"))
        return loader_name(vm, address);
    if (string_equals(type, "J9UTF8"))
        return read_utf8(&reader, address, shell->arena);
    if ((!class && string_equals(type, "J9Class")) || (!method && string_equals(type, "J9Method"))) {
        read_u8(&reader, address);
        return reader.status != READ_OK         ? fault_text(shell, &reader)
               : string_equals(type, "J9Class") ? "<no class>"
                                                : nullptr;
    }
    return class ? class->name : method ? method_full_name(vm, method) : thread ? thread->name : nullptr;
}

/* Bytes are as often code or data as text. */
static const char *string_note(struct shell *shell, uint64_t address)
{
    struct reader reader = reader_of(shell->vm->core);
    const char *text = read_c_string(&reader, address, LONGEST_STRING, shell->arena);
    for (const char *at = text, *end = text ? strchr(text, '\0') : nullptr; at != end;) {
        const uint32_t character = decode_character(&at, end);
        if (character == REPLACEMENT_CHARACTER || (character < ' ' && character != '\n' && character != '\t'))
            return nullptr;
    }
    return text && *text ? TEXT(shell, "\"%s\"", text) : nullptr;
}

static const char *untyped_note(struct shell *shell, const struct member_value *member)
{
    const char *name = bare_name(shell, member->field->type);
    if ((string_equals(name, "U8") || string_equals(name, "U_8") || string_equals(name, "char")) &&
        !string_contains(member->field->type, "**"))
        return member->access.kind == SCALAR_SELF_RELATIVE ? nullptr : string_note(shell, member->value);
    struct native *native = shell->dump->native;
    const struct symbol *symbol =
        native_is_code(native, member->value) ? native_symbol_at(native, member->value) : nullptr;
    return symbol && symbol->address == member->value ? symbol->name : nullptr;
}

static const char *pointer_text(struct shell *shell, const struct member_value *member)
{
    const char *type = member->target ? member->target->name : nullptr;
    if (string_equals(type, "J9ConstantPool") && member->access.kind == SCALAR_POINTER)
        return TEXT(shell, "!j9constantpool " WIDE " (flags = " HEX ")", member->value & ~(uint64_t)POOL_FLAG_BITS,
                    member->value & POOL_FLAG_BITS);
    const char *note = !member->value ? nullptr
                       : type         ? struct_note(shell, type, member->value)
                                      : untyped_note(shell, member);
    return TEXT(shell, "%s " WIDE "%s%s", type ? type_command(shell, type) : "!j9x", member->value, note ? " // " : "",
                note ?: "");
}

static const char *enum_text(struct shell *shell, const struct member_value *member)
{
    const struct layout_type *type = layout_type(&shell->vm->layout, bare_name(shell, member->field->type));
    const char *text = TEXT(shell, "0x%" PRIX32 " (%" PRId64 ")", (uint32_t)member->value, (int64_t)member->value);
    for (size_t i = 0; type && i < type->constants.count; i++)
        if ((uint32_t)type->constants.items[i].value == (uint32_t)member->value)
            return TEXT(shell, "%s //%s", text, type->constants.items[i].name);
    return text;
}

static const char *number_text(struct shell *shell, const struct member_value *member)
{
    const char *type = member->field->type;
    const uint64_t bits = member->value & UINT64_MAX >> (64 - 8 * member->access.size);
    if (string_contains(type, "enum "))
        return enum_text(shell, member);
    if (ends_with(type, "bool"))
        return bits ? "true" : "false";
    if (ends_with(type, "double") || ends_with(type, "float"))
        return TEXT(shell, "%g", real_of_bits(bits, member->access.size));
    if (is_reference_field(member->field))
        return TEXT(shell, "!fj9object " HEX, bits);
    /* A UDATA often holds -1. */
    const bool is_signed = member->access.kind == SCALAR_SIGNED || ends_with(type, "UDATA");
    return TEXT(shell, is_signed ? "0x%0*" PRIX64 " (%" PRId64 ")" : "0x%0*" PRIX64 " (%" PRIu64 ")",
                2 * member->access.size, bits, member->value);
}

const char *member_name(struct shell *shell, const struct layout_field *field)
{
    return with_replaced(shell, field->name, ".", "$");
}

const char *member_text(struct shell *shell, const struct member_value *member)
{
    const bool is_number = member->access.kind == SCALAR_UNSIGNED || member->access.kind == SCALAR_SIGNED;
    const char *value = member->reader.status != READ_OK ? fault_text(shell, &member->reader)
                        : is_number                      ? number_text(shell, member)
                                                         : pointer_text(shell, member);
    return TEXT(shell, "%s %s = %s", with_replaced(shell, member->field->type, "(U_", "(U"),
                member_name(shell, member->field), value);
}

static bool has_readable_part(const struct core *core, uint64_t address, uint64_t size)
{
    for (uint64_t offset = 0; offset < min_u64(size, UINT16_MAX); offset += 4)
        if (core_extent_at(core, address + offset))
            return true;
    return core_extent_at(core, address) != nullptr;
}

bool print_struct(struct shell *shell, const struct layout_type *type, uint64_t address)
{
    if (!has_readable_part(shell->vm->core, address, type->size))
        return refuse_address(shell, address, type->name);
    LIST(const struct layout_type *) ancestry = {0};
    for (type = type_at(shell, type, address); type; type = layout_super(&shell->vm->layout, type))
        PUSH(shell->arena, ancestry, type);
    shell_print_line(shell, "%s at " HEX " {", with_replaced(shell, ancestry.items[0]->name, "__", "$"), address);
    while (ancestry.count) {
        type = ancestry.items[--ancestry.count];
        shell_print_line(shell, "  Fields for %s:", with_replaced(shell, type->name, "__", "$"));
        FOR_EACH(field, type->fields) {
            const struct member_value member = read_member_value(shell, type, field, address);
            shell_print_line(shell, "\t0x%" PRIx32 ": %s", field->offset, member_text(shell, &member));
        }
    }
    shell_print_line(shell, "}");
    return true;
}
