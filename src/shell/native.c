/* Native code and memory: !sym, disassemble, info mod and !nativememinfo. */
#include "shell/native.h"

#include "dump/address_lookup.h"
#include "dump/disassembly.h"
#include "dump/native_stack.h"
#include "native/unwind.h"
#include "shell/command.h"
#include "shell/table.h"
#include "vm/memory_categories.h"

enum { MAX_INSTRUCTION_COUNT = 1 << 16, USUAL_INSTRUCTIONS = 20, BEFORE_FAULT = 10 };

const char *code_location(struct shell *shell, const struct j9t_native_frame *frame)
{
    if (frame->symbol)
        return TEXT(shell, "%s::%s+" HEX, frame->module ?: "?", frame->symbol, frame->symbol_offset.value);
    if (frame->module)
        return TEXT(shell, "%s+" HEX, frame->module, frame->module_offset.value);
    return lookup_address(shell->dump, frame->pc.value).description ?: "<unknown location>";
}

bool run_sym(struct shell *shell)
{
    uint64_t address;
    if (!address_word(shell, 0, &address))
        return false;
    const struct j9t_native_frame frame = native_describe(shell->dump->native, address, false);
    if (!frame.module)
        return refuse_address(shell, address, "library");
    shell_print_line(shell, "Closest match:");
    shell_print_line(shell, "%s", code_location(shell, &frame));
    return true;
}

bool print_machine_code(struct shell *shell, uint64_t address, uint64_t before, uint64_t count)
{
    if (!count || count > MAX_INSTRUCTION_COUNT)
        return SHELL_FAIL(shell, "1 to %d instructions are shown at once", MAX_INSTRUCTION_COUNT);
    const j9t_instructions code = disassemble_with_notes(shell->dump, address, before, count, true);
    struct reader reader = reader_of(shell->vm->core);
    read_u8(&reader, address);
    if (!code.count)
        return SHELL_FAIL(
            shell, "no code can be read: %s%s",
            reader.status == READ_OK ? TEXT(shell, HEX " is blank, or holds no valid instruction", address)
                                     : reader_failure(&reader, shell->arena),
            native_module_at(shell->dump->native, address) ? "; --jdk or --sysroot can supply the library" : "");
    const struct crash *crash = shell_crash(shell);
    const uint64_t fault = crash->signal.number ? crash->registers.value[shell->vm->core->cpu->pc] : 0;
    shell_print_line(shell, "%s:", lookup_address(shell->dump, address).description ?: "code");
    FOR_EACH(instruction, code)
        shell_print_line(shell, "%s " HEX "  %-22s %s%s%s", instruction->address == fault ? "=>" : "  ",
                         instruction->address, instruction->bytes ?: "", instruction->text,
                         instruction->note ? "  // " : "", instruction->note ?: "");
    if (code.items[code.count - 1].address < address)
        shell_print_line(shell, "%s " HEX "  <no valid instruction>", address == fault ? "=>" : "  ", address);
    return true;
}

bool run_disassemble(struct shell *shell)
{
    uint64_t address, count = USUAL_INSTRUCTIONS;
    if (!shell->words.count)
        return shell_crash(shell)->signal.number ? parse_number(shell, "$pc", 16, &address) &&
                                                       print_machine_code(shell, address, BEFORE_FAULT, BEFORE_FAULT)
                                                 : SHELL_FAIL(shell, "no signal caused this dump, so give an address");
    return parse_number(shell, word_at(shell, 0), 16, &address) &&
           (!word_at(shell, 1) || address_word(shell, 1, &count)) && print_machine_code(shell, address, 0, count);
}

bool run_info_mod(struct shell *shell)
{
    for (size_t i = 0; i < native_module_count(shell->dump->native); i++) {
        const struct module *module = native_module(shell->dump->native, i);
        shell_print_line(shell, "\t  %s @ " HEX " - " HEX ", build id %s", module->path, module->base, module->end,
                         module->build_id ?: "unknown");
    }
    return true;
}

bool run_nativememinfo(struct shell *shell)
{
    struct reader reader = reader_of(shell->vm->core);
    const memory_categories categories = read_memory_categories(shell->vm, &reader, shell->arena);
    if (!check_read(shell, &reader))
        return false;
    FOR_EACH(category, categories) {
        const char *bars = "";
        for (uint32_t depth = 1; depth < category->depth; depth++)
            bars = TEXT(shell, "%s|  ", bars);
        shell_print_line(shell, "%s%s", bars, category->depth ? "|  " : "");
        shell_print_line(shell, "%s%s%s: %s bytes / %" PRIu64 " allocation%s", bars, category->depth ? "+--" : "",
                         category->name, grouped(shell, category->bytes), category->allocations,
                         category->allocations == 1 ? "" : "s");
    }
    return true;
}
