/* !bytecodes and !dumprommethod. */
#include "shell/rom_method.h"

#include "shell/classes.h"
#include "shell/command.h"
#include "shell/table.h"
#include "vm/bytecodes.h"
#include "vm/constant_pool.h"
#include "vm/containers.h"
#include "vm/local_variables.h"

enum { SRP_SIZE = 4, VISIBILITY_FLAGS = 0x7, FIRST_ARRAY_TYPE = 4 };

const char *access_words(struct shell *shell, uint32_t flags, enum flag_owner owner)
{
    return TEXT(
        shell, "%s%s%s%s%s%s%s%s", flags & VISIBILITY_FLAGS ? "" : "default ", modifier_words(shell, flags, owner),
        owner == OF_METHOD && (flags & 0x40) ? "bridge " : "", owner == OF_METHOD && (flags & 0x80) ? "varargs " : "",
        flags & 0x1000 ? "synthetic " : "", owner == OF_CLASS && (flags & 0x2000) ? "annotation " : "",
        owner != OF_METHOD && (flags & 0x4000) ? "enum " : "", owner == OF_CLASS && (flags & 0x20) ? "super " : "");
}

const char *utf8_text(struct shell *shell, uint64_t address)
{
    struct reader reader = reader_of(shell->vm->core);
    return read_utf8(&reader, address, shell->arena) ?: fault_text(shell, &reader);
}

const char *srp_text(struct shell *shell, uint64_t pointer)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t address = read_srp(&reader, pointer);
    return reader.status == READ_OK ? utf8_text(shell, address) : fault_text(shell, &reader);
}

static const char *constant_text(struct shell *shell, uint64_t rom_class, uint32_t index)
{
    struct reader reader = reader_of(shell->vm->core);
    const struct pool_constant constant = read_constant(shell->vm, &reader, rom_class, index, shell->arena);
    if (reader.status != READ_OK)
        return fault_text(shell, &reader);
    switch (constant.kind) {
    case POOL_CLASS:
        return constant.class_name;
    case POOL_STRING:
    case POOL_ANNOTATION_TEXT:
        return TEXT(shell, "(java.lang.String) %s", constant.text);
    case POOL_METHOD_TYPE:
        return TEXT(shell, "(java.lang.invoke.MethodType) %s", constant.text);
    case POOL_INT:
    case POOL_FLOAT:
        return TEXT(shell, "(int/float) 0x%08" PRIX64, constant.bits);
    case POOL_LONG:
    case POOL_DOUBLE:
        return TEXT(shell, "(%s) " WIDE, constant.kind == POOL_LONG ? "long" : "double", constant.bits);
    case POOL_DYNAMIC:
        return TEXT(shell, "(dynamic) %s %s", constant.name, constant.signature);
    default:
        return TEXT(shell, "%s.%s%s%s", constant.class_name, constant.name, *constant.signature == '(' ? "" : " ",
                    constant.signature);
    }
}

static const char *pool_operand_text(struct shell *shell, uint64_t rom_class, const struct bytecode *bytecode)
{
    struct reader reader = reader_of(shell->vm->core);
    const enum operand_form form = bytecode->opcode->form;
    uint32_t index = (uint32_t)bytecode->operand;
    if (form == OPERAND_CALL_SITE) {
        const struct call_site site = read_call_site(shell->vm, &reader, rom_class, index, shell->arena);
        return reader.status == READ_OK
                   ? TEXT(shell, "bsm #%" PRIu32 ":%s%s", site.bootstrap_method, site.name, site.signature)
                   : fault_text(shell, &reader);
    }
    if (form == OPERAND_STATIC_SPLIT || form == OPERAND_SPECIAL_SPLIT)
        index = read_split_index(shell->vm, &reader, rom_class, form == OPERAND_STATIC_SPLIT, index);
    const bool loads_class = (form == OPERAND_CONSTANT || form == OPERAND_WIDE_CONSTANT) &&
                             read_constant_kind(shell->vm, &reader, rom_class, index) == POOL_CLASS;
    if (reader.status != READ_OK)
        return fault_text(shell, &reader);
    if (form == OPERAND_CLASS_AND_DIMENSIONS)
        return TEXT(shell, "dims %" PRId32 " %s", bytecode->second, constant_text(shell, rom_class, index));
    return TEXT(shell, "%s%s", loads_class ? "(java.lang.Class) " : "", constant_text(shell, rom_class, index));
}

static void print_switch(struct shell *shell, const struct method_code *code, const struct bytecode *bytecode)
{
    const int64_t low = switch_case_of(code, bytecode, 0).key;
    if (bytecode->opcode->form == OPERAND_TABLE)
        shell_print_line(shell, "low %" PRId64 " high %" PRId64, low, low + bytecode->cases - 1);
    else
        shell_print_line(shell, "pairs %" PRIu32, bytecode->cases);
    shell_print_line(shell, "        default %10" PRId32, bytecode->operand);
    for (uint32_t i = 0; i < bytecode->cases; i++) {
        const struct switch_case entry = switch_case_of(code, bytecode, i);
        shell_print_line(shell, "     %10" PRId32 " %10" PRId32, entry.key, entry.target);
    }
}

static void print_bytecode(struct shell *shell, uint64_t rom_class, const struct method_code *code,
                           const struct bytecode *bytecode)
{
    static const char *const array_types[] = {"boolean", "char", "float", "double", "byte", "short", "int", "long"};
    const enum operand_form form = bytecode->opcode->form;
    const uint32_t array_type = (uint32_t)bytecode->operand - FIRST_ARRAY_TYPE;
    shell_printf(shell, "%5" PRIu32 " %s ", bytecode->index, bytecode->opcode->name);
    if (form == OPERAND_NONE || form == OPERAND_PADDING)
        end_line(shell);
    else if (form == OPERAND_TABLE || form == OPERAND_LOOKUP)
        print_switch(shell, code, bytecode);
    else if (form == OPERAND_INCREMENT || form == OPERAND_WIDE_INCREMENT)
        shell_print_line(shell, "%" PRId32 " %" PRId32, bytecode->operand, bytecode->second);
    else if (form == OPERAND_ARRAY_TYPE && array_type < COUNT_OF(array_types))
        shell_print_line(shell, "%s", array_types[array_type]);
    else if (form >= OPERAND_CONSTANT)
        shell_print_line(shell, "%" PRId32 " %s", bytecode->operand, pool_operand_text(shell, rom_class, bytecode));
    else
        shell_print_line(shell, "%" PRId32, bytecode->operand);
}

static void print_code(struct shell *shell, uint64_t rom_class, const struct rom_method *method)
{
    struct reader reader = reader_of(shell->vm->core);
    const struct method_code code = read_method_code(&reader, method);
    if (code.size && !code.bytes) {
        shell_print_line(shell, "    %s",
                         reader.status == READ_OK ? "<the bytecodes are all zeros in this dump>"
                                                  : fault_text(shell, &reader));
        return;
    }
    struct bytecode bytecode;
    uint32_t index = 0;
    for (; should_continue(shell) && decode_bytecode(&code, index, &bytecode); index += bytecode.size)
        print_bytecode(shell, rom_class, &code, &bytecode);
    if (index < code.size)
        shell_print_line(shell, "%5" PRIu32 " <FAULT: 0x%02x is an invalid or truncated bytecode>", index,
                         code.bytes[index]);
}

static void print_exceptions(struct shell *shell, uint64_t rom_class, const struct rom_method *method)
{
    const struct vm *vm = shell->vm;
    struct reader reader = reader_of(vm->core);
    const exception_handlers handlers = read_exception_handlers(vm, &reader, method, shell->arena);
    if (handlers.count) {
        shell_print_line(shell, "  Caught Exceptions (%zu):", handlers.count);
        shell_print_line(shell, "     start   end   handler   catch type");
        shell_print_line(shell, "     -----   ---   -------   ----------");
    }
    FOR_EACH(handler, handlers)
        shell_print_line(shell, "     %" PRIu32 "  %" PRIu32 "  %" PRIu32 "   %s", handler->start, handler->end,
                         handler->target,
                         handler->class_index ? constant_text(shell, rom_class, handler->class_index) : "(any)");
    const uint64_t thrown = (uint16_t)GET(vm, &reader, method->exceptions, J9ExceptionInfo, throwCount);
    const uint64_t names =
        method->exceptions + SIZE_OF(vm, J9ExceptionInfo) + handlers.count * SIZE_OF(vm, J9ExceptionHandler);
    if (reader.status != READ_OK) {
        shell_print_line(shell, "  Exceptions: %s", fault_text(shell, &reader));
        return;
    }
    if (thrown)
        shell_print_line(shell, "  Thrown Exceptions (%" PRIu64 "):", thrown);
    for (uint64_t i = 0; i < thrown; i++)
        shell_print_line(shell, "    %s", srp_text(shell, names + i * SRP_SIZE));
}

static void print_variables(struct shell *shell, uint64_t debug_info)
{
    struct reader reader = reader_of(shell->vm->core);
    const local_variables variables = read_local_variables(shell->vm, &reader, debug_info, shell->arena);
    if (reader.status != READ_OK) {
        shell_print_line(shell, "\n    Variables: %s", fault_text(shell, &reader));
        return;
    }
    shell_print_line(shell, "\n    Variables (%zu):", variables.count);
    FOR_EACH(variable, variables) {
        shell_print_line(shell, "      Slot: %" PRIu32, variable->slot);
        shell_print_line(shell, "      Visibility Start: %" PRIu32, variable->start);
        shell_print_line(shell, "      Visibility End: %" PRIu32, variable->start + variable->length);
        shell_print_line(shell, "      Visibility Length: %" PRIu32, variable->length);
        shell_print_line(shell, "      Name: %s", variable->name);
        shell_print_line(shell, "      Signature: %s", variable->signature);
        shell_print_line(shell, "      Generic Signature: %s", variable->generic_signature ?: "None");
    }
}

static void print_debug_info(struct shell *shell, uint64_t debug_info)
{
    struct reader reader = reader_of(shell->vm->core);
    struct line_cursor lines = line_table_start(shell->vm, &reader, debug_info);
    shell_print_line(shell, "\n  Debug Info:");
    if (reader.status == READ_OK)
        shell_print_line(shell, "    Line Number Table (%" PRIu32 "):", lines.remaining);
    while (line_table_next(&reader, &lines))
        shell_print_line(shell, "      Line: %5d PC: %5d", lines.line, lines.bytecode_index);
    if (reader.status == READ_OK)
        print_variables(shell, debug_info);
    else
        shell_print_line(shell, "      %s", fault_text(shell, &reader));
}

static const char *header_number(struct shell *shell, const struct rom_method *method, const char *field)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t number = get_named(shell, &reader, method->address, "J9ROMMethod", field);
    return reader.status == READ_OK ? TEXT(shell, "%" PRIu64, number) : fault_text(shell, &reader);
}

void print_rom_method(struct shell *shell, uint64_t rom_class, const struct rom_method *method)
{
    const struct vm *vm = shell->vm;
    struct arena *outer = begin_scratch(shell);
    const uint64_t names = AT(vm, method->address, J9ROMMethod, nameAndSignature);
    shell_print_line(shell, "  Name: %s", srp_text(shell, AT(vm, names, J9ROMNameAndSignature, name)));
    shell_print_line(shell, "  Signature: %s", srp_text(shell, AT(vm, names, J9ROMNameAndSignature, signature)));
    shell_print_line(shell, "  Access Flags (%" PRIx32 "): %s", method->modifiers,
                     access_words(shell, method->modifiers, OF_METHOD));
    shell_print_line(shell, "  Max Stack: %s", header_number(shell, method, "maxStack"));
    if (method->exceptions)
        print_exceptions(shell, rom_class, method);
    shell_print_line(shell, "  Argument Count: %s", header_number(shell, method, "argCount"));
    shell_print_line(shell, "  Temp Count: %s\n", header_number(shell, method, "tempCount"));
    /* In place of bytecodes, a native method has the types of its arguments. */
    if (!(method->modifiers & ACC_NATIVE))
        print_code(shell, rom_class, method);
    if (method->debug_info)
        print_debug_info(shell, method->debug_info);
    end_line(shell);
    end_scratch(shell, outer);
}

static bool print_method_at(struct shell *shell, size_t word)
{
    uint64_t address;
    if (!parse_number(shell, comma_list(shell, word).items[0], 10, &address))
        return false;
    const struct java_method *method = method_at(shell->vm, address);
    if (!method)
        return refuse_address(shell, address, "method");
    struct reader reader = reader_of(shell->vm->core);
    read_method_code(&reader, &method->rom);
    print_rom_method(shell, method->class->rom, &method->rom);
    return check_read(shell, &reader);
}

bool run_bytecodes(struct shell *shell)
{
    return print_method_at(shell, 0);
}

bool run_dumprommethod(struct shell *shell)
{
    if (*word_at(shell, 0) == '-')
        return word_is(shell, 0, "-a") ? print_method_at(shell, 1)
                                       : SHELL_FAIL(shell, "usage: !dumprommethod PATTERN|-a METHOD");
    const method_matches methods = methods_matching(shell, word_at(shell, 0));
    FOR_EACH(method, methods) {
        shell_print_line(shell, "Class: %s", (*method)->class->name);
        print_rom_method(shell, (*method)->class->rom, &(*method)->rom);
    }
    shell_print_line(shell, "Found %zu method(s) named %s", methods.count, word_at(shell, 0));
    return check_class_list(shell);
}
