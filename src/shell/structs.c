/* !STRUCT, and what follows the fields of some types. */
#include "shell/command.h"
#include "shell/table.h"
#include "shell/types.h"
#include "vm/containers.h"
#include "vm/jit.h"
#include "vm/methods.h"

static bool add_class_notes(struct shell *shell, uint64_t address)
{
    const struct java_class *class = class_at(shell->vm, address);
    if (!class)
        return refuse_address(shell, address, "class");
    shell_print_line(shell, "Class name: %s", class->name);
    shell_print_line(shell, "To view static fields, use !j9statics " WIDE, address);
    shell_print_line(shell, "To view instance shape, use !j9classshape " WIDE, address);
    return true;
}

static bool add_method_notes(struct shell *shell, uint64_t address)
{
    const struct java_method *method = method_at(shell->vm, address);
    if (!method)
        return refuse_address(shell, address, "method");
    shell_print_line(shell, "Signature: %s !bytecodes " WIDE, method_full_name(shell->vm, method), address);
    shell_print_line(shell, "ROM Method: !j9rommethod " WIDE, method->rom.address);
    shell_print_line(shell, "Next Method: !j9method " WIDE, address + SIZE_OF(shell->vm, J9Method));
    return true;
}

static bool add_rom_method_notes(struct shell *shell, uint64_t address)
{
    const struct vm *vm = shell->vm;
    struct reader reader = reader_of(vm->core);
    const uint64_t names = AT(vm, address, J9ROMMethod, nameAndSignature);
    const char *name = read_member_name(vm, &reader, names), *signature = read_member_signature(vm, &reader, names);
    const uint64_t next = read_rom_method(vm, &reader, address).next;
    if (name && signature)
        shell_print_line(shell, "Signature: %s%s", name, signature);
    if (reader.status == READ_OK)
        shell_print_line(shell, "Next ROM Method: !j9rommethod " HEX, next);
    return check_read(shell, &reader);
}

static bool add_module_notes(struct shell *shell, uint64_t address)
{
    const char *name = module_name(shell->vm, address);
    if (name)
        shell_print_line(shell, "Module name: %s", name);
    return true;
}

static bool add_text(struct shell *shell, uint64_t address)
{
    struct reader reader = reader_of(shell->vm->core);
    const char *text = read_utf8(&reader, address, shell->arena);
    if (text)
        shell_print_line(shell, "\"%s\"", text);
    return check_read(shell, &reader);
}

bool run_struct(struct shell *shell)
{
    static const struct {
        const char *type;
        bool (*add)(struct shell *shell, uint64_t address);
    } notes[] = {
        {"J9Class", add_class_notes},          {"J9Method", add_method_notes}, {"J9Module", add_module_notes},
        {"J9ROMMethod", add_rom_method_notes}, {"J9UTF8", add_text},
    };
    const struct layout_type *type = type_spelled(shell, shell->name + 1);
    uint64_t address;
    if (!type)
        return SHELL_FAIL(shell, "put a structure's name in place of STRUCT, as in !j9class");
    if (!address_word(shell, 0, &address) || !print_struct(shell, type, address))
        return false;
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (string_equals(type->name, notes[i].type))
            return notes[i].add(shell, address);
    return true;
}

bool run_jitmetadatafrompc(struct shell *shell)
{
    uint64_t pc;
    if (!address_word(shell, 0, &pc))
        return false;
    const uint64_t metadata = jit_metadata_at(shell->vm, pc);
    if (!metadata)
        return refuse_address(shell, pc, "compiled method");
    return print_struct(shell, layout_type(&shell->vm->layout, "J9JITExceptionTable"), metadata);
}
