/* `make test-cross` runs these on the cores of four more CPUs. */
#include "core/signals.h"
#include "dump/disassembly.h"
#include "dump/native_stack.h"
#include "extract/native_failure.h"
#include "native/disassemble.h"
#include "native/unwind.h"
#include "support/live_core.h"
#include "support/suite.h"
#include "util/text.h"

#include <elf.h>

#define CORE(name, way, content)                    \
    SCOPED(live_core_deinit) struct live_core name; \
    live_core_take(&(name), way, content, &(struct dump_options){0})

static struct j9t_failure failure_of(struct live_core *core)
{
    const struct core_thread *thread = &core->dump.core.threads.items[0];
    struct j9t_failure failure = {
        .kind = J9T_FAILURE_SIGNAL,
        .signal = linux_signal_name(thread->current_signal),
        .pc = J9T_KNOWN(thread->registers.value[core->dump.core.cpu->pc]),
        .fault_address = J9T_KNOWN(24),
    };
    extract_native_failure(&core->dump, &thread->registers, &failure);
    return failure;
}

/* The sample's own frames, up to main. */
static const char *names_in(struct live_core *core, j9t_native_stack stack)
{
    const char *names = "";
    FOR_EACH(frame, stack) {
        if (string_equals(frame->module, "sample"))
            names = arena_printf(&core->dump.arena, "%s%s%s", names, *names ? " " : "", frame->symbol ?: "?");
        if (string_equals(frame->symbol, "main"))
            break;
    }
    return names;
}

static const char *stack_of(struct live_core *core)
{
    return names_in(core, failure_of(core).native_stack);
}

START_TEST(the_core_alone_gives_every_frame_and_the_exported_names)
{
    CORE(core, "read", PROGRAM_MOVED_AWAY);
    const struct j9t_failure failure = failure_of(&core);
    ck_assert_str_eq(names_in(&core, failure.native_stack), "read_nowhere ? run main");
    ck_assert_str_eq(failure.module, "sample");
    ck_assert_int_eq(failure.native_stack.items[0].trust, J9T_TRUST_CONTEXT);
    for (size_t i = 1; i < 5; i++)
        ck_assert_int_eq(failure.native_stack.items[i].trust, J9T_TRUST_CFI);
    ck_assert_str_eq(failure.native_stack.items[4].module, "libc.so.6");
    ck_assert_uint_le(failure.native_stack.count, 8);
}
END_TEST

START_TEST(a_matching_file_adds_static_names_and_lines)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "read", WITHOUT_CODE | PROGRAM_MOVED_AWAY, &(struct dump_options){.jdk = sample_folder()});
    const j9t_native_stack stack = failure_of(&core).native_stack;
    ck_assert_str_eq(names_in(&core, stack), "read_nowhere hidden run main");
    ck_assert_int_eq(stack.items[2].trust, J9T_TRUST_CFI);
    ck_assert_str_eq(stack.items[0].file, "sample.c");
    ck_assert_uint_eq(stack.items[0].line.value, 18);
}
END_TEST

START_TEST(without_tables_frames_are_found_and_marked_as_guesses)
{
    CORE(core, "read", WITHOUT_TABLES | PROGRAM_MOVED_AWAY);
    const j9t_native_stack stack = failure_of(&core).native_stack;
    ck_assert_str_eq(names_in(&core, stack), "read_nowhere ? run main");
    ck_assert_int_le(stack.items[2].trust, J9T_TRUST_FRAME_POINTER);
}
END_TEST

START_TEST(finished_calls_are_not_taken_for_frames)
{
    CORE(core, "litter", PROGRAM_MOVED_AWAY);
    ck_assert_str_eq(stack_of(&core), "read_nowhere read_under_litter ? run main");
    CORE(bare, "litter", WITHOUT_TABLES | PROGRAM_MOVED_AWAY);
    const char *names = stack_of(&bare);
    ck_assert_msg(starts_with(names, "read_nowhere read_under_litter ") && ends_with(names, " ? run main"), "%s",
                  names);
    /* s390x has no chain of frames, and qemu leaves out the loader's code, so there some of the litter passes. */
    ck_assert(!string_contains(names, " litter") || bare.dump.core.cpu->elf_machine == EM_S390);
}
END_TEST

START_TEST(stacks_continue_through_assembly_routines)
{
    const bool is_s390x = string_equals(getenv("EMULATOR"), "qemu-s390x");
    if (!is_s390x && !string_equals(getenv("EMULATOR"), "qemu-aarch64"))
        return;
    CORE(assembly, "assembly", PROGRAM_MOVED_AWAY);
    ck_assert_str_eq(stack_of(&assembly), "read_nowhere ? call_through_assembly ? run main");
    if (!is_s390x)
        return;
    CORE(computed, "computed-return", PROGRAM_MOVED_AWAY);
    const j9t_native_stack stack = failure_of(&computed).native_stack;
    ck_assert_str_eq(names_in(&computed, stack), "read_nowhere ? call_with_computed_return ? run main");
    ck_assert_int_eq(stack.items[1].trust, J9T_TRUST_CFI);
    CORE(indirect, "indirect", PROGRAM_MOVED_AWAY);
    ck_assert_str_eq(stack_of(&indirect), "read_nowhere call_exported call_over_indirect_frames ? run main");
}
END_TEST

START_TEST(a_call_to_a_wild_address_keeps_its_caller)
{
    CORE(core, "wild", PROGRAM_MOVED_AWAY);
    const struct j9t_failure failure = failure_of(&core);
    ck_assert_uint_eq(failure.native_stack.items[0].pc.value, 0x1230);
    ck_assert_str_eq(names_in(&core, failure.native_stack), "call_wild ? run main");
    ck_assert_uint_eq(failure.fault_code.count, 0);
}
END_TEST

static void check_handler(const char *way, unsigned content, const char *expected)
{
    CORE(core, way, content | PROGRAM_MOVED_AWAY);
    ck_assert_str_eq(stack_of(&core), expected);
    const struct core *file = &core.dump.core;
    struct signal_frame frame;
    ck_assert(find_signal_frame(file, &file->threads.items[0].registers, &frame));
    ck_assert_str_eq(native_symbol_at(core.dump.native, frame.registers.value[file->cpu->pc])->name, "read_nowhere");
    if (!is_emulated())
        ck_assert_int_eq(signal_frame_access(file, frame.ucontext), J9T_ACCESS_READ);
    ck_assert(!find_signal_frame(file, &frame.registers, &frame));
}

START_TEST(stacks_go_through_signal_frames)
{
    for (unsigned content = WHOLE_CORE; content <= WITHOUT_TABLES; content += WITHOUT_TABLES) {
        check_handler("handler", content, "write_nowhere on_signal read_nowhere fail_in_handler ? run main");
        check_handler("info-handler", content,
                      "write_nowhere on_signal_with_info read_nowhere fail_in_info_handler ? run main");
    }
}
END_TEST

START_TEST(deep_recursion_keeps_every_frame)
{
    for (unsigned content = WHOLE_CORE; content <= WITHOUT_TABLES; content += WITHOUT_TABLES) {
        CORE(core, "recursion", content | PROGRAM_MOVED_AWAY);
        const j9t_native_stack stack = failure_of(&core).native_stack;
        ck_assert_uint_gt(stack.count, 5003);
        for (size_t i = 1; i <= 5001; i++)
            ck_assert_pstr_eq(stack.items[i].symbol, "descend");
        ck_assert_pstr_eq(stack.items[5002].symbol, "recurse");
    }
}
END_TEST

START_TEST(an_abort_has_the_c_librarys_message)
{
    CORE(core, "abort", PROGRAM_MOVED_AWAY);
    const struct j9t_failure failure = failure_of(&core);
    ck_assert_str_eq(failure.module, "libc.so.6");
    ck_assert_str_eq(names_in(&core, failure.native_stack), "free_twice ? run main");
    ck_assert(starts_with(failure.abort_message, "free(): double free detected"));
    ck_assert(!string_contains(failure.abort_message, "\n"));
}
END_TEST

START_TEST(reads_are_told_from_writes)
{
    CORE(read, "read", WHOLE_CORE);
    ck_assert_int_eq(failure_of(&read).access, J9T_ACCESS_READ);
    CORE(write, "write", WHOLE_CORE);
    const struct j9t_failure failure = failure_of(&write);
    ck_assert_int_eq(failure.access, J9T_ACCESS_WRITE);
    ck_assert_uint_eq(failure.fault_code.count >= 3, true);
    uint64_t next = failure.fault_code.items[0].address;
    FOR_EACH(instruction, failure.fault_code) {
        ck_assert_uint_eq(instruction->address, next);
        ck_assert(instruction->is_current == (next == failure.pc.value));
        next += strlen(instruction->bytes) / 2;
    }
}
END_TEST

START_TEST(generated_code_ends_a_stack_and_keeps_its_constants)
{
#ifdef __x86_64__
    if (is_emulated())
        return;
    CORE(core, "generated", WHOLE_CORE);
    const j9t_native_stack stack = failure_of(&core).native_stack;
    ck_assert_uint_eq(stack.count, 2);
    const uint64_t call = stack.items[1].pc.value - 2;
    const j9t_instructions masked = disassemble_with_notes(&core.dump, call, 1, 9, false);
    ck_assert_uint_eq(masked.count, 3); /* blank memory follows */
    ck_assert_str_eq(masked.items[0].text, "mov eax, ?");
    ck_assert_ptr_null(masked.items[0].bytes);
    ck_assert_str_eq(disassemble_with_notes(&core.dump, call, 1, 1, true).items[0].text, "mov eax, 0x5ec2e7");
#endif
}
END_TEST

SUITE("unwind", the_core_alone_gives_every_frame_and_the_exported_names, a_matching_file_adds_static_names_and_lines,
      without_tables_frames_are_found_and_marked_as_guesses, finished_calls_are_not_taken_for_frames,
      stacks_continue_through_assembly_routines, a_call_to_a_wild_address_keeps_its_caller,
      stacks_go_through_signal_frames, deep_recursion_keeps_every_frame, an_abort_has_the_c_librarys_message,
      reads_are_told_from_writes, generated_code_ends_a_stack_and_keeps_its_constants)
