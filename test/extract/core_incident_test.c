#include "model/stack_fold.h"
#include "model/vm_state.h"
#include "support/suite.h"
#include "support/synthetic.h"
#include "util/text.h"

START_TEST(the_childs_signal_in_the_notes_is_no_crash)
{
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(play_scene("healthy", (struct jvm_options){0}));
    const struct j9t_incident *incident = judge_dump(dump);
    ck_assert_int_eq(incident->failure.kind, J9T_FAILURE_NONE);
    ck_assert_ptr_null(incident->failure.signal);
    ck_assert_uint_eq(incident->findings.count, 0);
    ck_assert_uint_eq(incident->diagnostics.count, 0);
    ck_assert_str_eq(incident->vm.release, "0.20.0");
    ck_assert_str_eq(incident->vm.options.items[1], "-Dapi.token=***");
}
END_TEST

START_TEST(the_crash_text_stands_in_for_a_lost_signal_frame)
{
    struct jvm *jvm = play_scene("bad-receiver", (struct jvm_options){0});
    jvm_set(jvm, jvm->main_thread, "J9VMThread.gpInfo", 0xbad000);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct j9t_failure *failure = &judge_dump(dump)->failure;
    ck_assert_str_eq(failure->signal, "SIGSEGV");
    ck_assert_str_eq(failure->module, "libj9jit29.so");
    ck_assert_uint_eq(failure->fault_address.value, 0x99669ac0);
}
END_TEST

START_TEST(a_lost_crash_record_leaves_the_thread_and_its_stack)
{
    struct jvm *jvm = play_scene("null-class-object", (struct jvm_options){0});
    jvm_set(jvm, jvm->ras, "J9RAS.crashInfo", 0xbad000);
    jvm_set(jvm, jvm->main_thread, "J9VMThread.gpInfo", 0xbad000);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct j9t_failure *failure = &judge_dump(dump)->failure;
    ck_assert_int_eq(failure->kind, J9T_FAILURE_SIGNAL);
    ck_assert_uint_eq(failure->vm_state.value, 0x20011);
    ck_assert_uint_eq(failure->java_stack.count, 2);
    ck_assert(dump_has_diagnostic(dump, "crash-record-lost"));
}
END_TEST

START_TEST(registers_say_what_they_point_to)
{
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(play_scene("bad-receiver", (struct jvm_options){0}));
    const struct j9t_failure *failure = &judge_dump(dump)->failure;
    const char *all = "";
    FOR_EACH(value, failure->registers)
        if (value->target != J9T_TARGET_NOTHING)
            all = arena_printf(&dump->arena, "%s%s: %s; ", all, value->name, value->description);
    ck_assert_str_eq(all, "rbp: thread \"main\"; rsp: Java stack of \"main\"; rip: code at libj9jit29.so+0x14ca; ");
}
END_TEST

START_TEST(only_the_jvms_own_out_of_memory_message_is_shown)
{
    static const char *const messages[] = {"Java heap space", "user 4711 has too many orders"};
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        struct jvm *jvm = jvm_create((struct jvm_options){0});
        const uint64_t error = jvm_add_object(jvm, jvm_find_class(jvm, "java/lang/OutOfMemoryError"));
        jvm_set_field(jvm, error, "detailMessage", jvm_add_string(jvm, messages[i]));
        jvm_dump_on_event(jvm, jvm->main_thread, EVENT_SYSTHROW, error);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        const struct j9t_failure *failure = &judge_dump(dump)->failure;
        ck_assert_int_eq(failure->kind, J9T_FAILURE_OOM);
        ck_assert_pstr_eq(failure->oom_message, i == 0 ? messages[0] : nullptr);
    }
}
END_TEST

START_TEST(a_lost_reason_is_not_taken_for_a_healthy_dump)
{
    struct jvm *jvm = play_scene("heap-oom", (struct jvm_options){0});
    jvm->image.notes.registers[jvm->image.cpu->sp] = 0xbad000;
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    judge_dump(dump);
    ck_assert(dump_has_diagnostic(dump, "reason-unknown"));
}
END_TEST

START_TEST(stale_stack_words_are_not_taken_for_the_dump_context)
{
    static const struct {
        bool has_thread;
        uint64_t list_size, list_index;
    } cases[] = {{false, 0, 0}, {true, 0x7f30d95e01b1, 0}, {true, 0, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jvm *jvm = play_scene("heap-oom", (struct jvm_options){});
        const uint64_t stale = jvm->image.notes.registers[jvm->image.cpu->sp];
        jvm_set(jvm, stale, "J9RASdumpContext.javaVM", jvm->vm);
        jvm_set(jvm, stale, "J9RASdumpContext.onThread", cases[i].has_thread ? jvm->main_thread : 0);
        jvm_set(jvm, stale, "J9RASdumpContext.eventFlags", 1);
        jvm_set(jvm, stale, "J9RASdumpContext.dumpListSize", cases[i].list_size);
        jvm_set(jvm, stale, "J9RASdumpContext.dumpListIndex", cases[i].list_index);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        ck_assert_int_eq(judge_dump(dump)->failure.kind, J9T_FAILURE_OOM);
    }
}
END_TEST

START_TEST(an_assertion_counts_before_the_abort_that_followed_it)
{
    struct jvm *jvm = play_scene("hooked-park", (struct jvm_options){0});
    jvm_dumped_by_kernel(jvm, jvm->main_thread, &(struct signal_state){.number = 6, .code = -6});
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct j9t_failure *failure = &judge_dump(dump)->failure;
    ck_assert_int_eq(failure->kind, J9T_FAILURE_ASSERTION);
    ck_assert_str_eq(failure->thread.name, "contender-0");
    ck_assert_ptr_null(failure->signal);
}
END_TEST

START_TEST(an_old_jit_asserts_by_aborting)
{
    static const char *const releases[] = {"0.20.0", "0.51.0"};
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        struct jvm *jvm = jvm_create((struct jvm_options){.release = releases[i]});
        struct signal_state signal = {.number = 6, .code = -6};
        signal.registers[jvm->image.cpu->pc] = jvm->libc + LIBRARY_CODE + 0x2c;
        signal.registers[jvm->image.cpu->sp] = jvm_native_stack_top(jvm, jvm->main_thread) - 512;
        image_put(&jvm->image, signal.registers[jvm->image.cpu->sp] + 8, 8, jvm->libj9jit + LIBRARY_CODE + 0x47);
        jvm_set_vm_state(jvm, jvm->main_thread, 0x50080);
        jvm_dumped_by_kernel(jvm, jvm->main_thread, &signal);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        ck_assert_int_eq(judge_dump(dump)->failure.kind, i == 0 ? J9T_FAILURE_JIT_ASSERTION : J9T_FAILURE_ABORT);
    }
}
END_TEST

START_TEST(optimization_numbers_depend_on_the_release)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    ck_assert_str_eq(describe_vm_state(0x538ff, "0.26.0", &arena), "optimization 0x38, treeLowering");
    ck_assert_str_eq(describe_vm_state(0x538ff, "0.20.0", &arena), "optimization 0x38, varHandleTransformer");
    ck_assert_str_eq(describe_vm_state(0x538ff, nullptr, &arena), "optimization 0x38");
    ck_assert_str_eq(describe_vm_state(0x514ff, nullptr, &arena), "optimization 0x14, globalValuePropagation");
    ck_assert_str_eq(describe_vm_state(0x5ff04, nullptr, &arena), "code generation: instruction selection");
    ck_assert_ptr_null(get_vm_state_component(0));
}
END_TEST

START_TEST(folding_keeps_every_frame_accounted_for)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    unsigned seed = 1;
    for (int round = 0; round < 200; round++) {
        j9t_native_stack stack = {0};
        LIST(uint64_t) original = {0};
        const uint64_t period = 1 + (uint64_t)rand_r(&seed) % 5;
        for (uint64_t i = 0; i < 100; i++) {
            const uint64_t pc = i < 10 || i > 80 ? (uint64_t)rand_r(&seed) % 3 : 100 + i % period;
            PUSH(&arena, stack, (struct j9t_native_frame){.pc = J9T_KNOWN(pc)});
            PUSH(&arena, original, pc);
        }
        fold_native_stack(&stack);
        ck_assert_uint_lt(stack.count, 45);
        size_t position = 0;
        for (size_t i = 0; i < stack.count; i += stack.items[i].cycle.length ?: 1) {
            const struct j9t_cycle cycle =
                stack.items[i].cycle.length ? stack.items[i].cycle : (struct j9t_cycle){1, 1};
            for (size_t j = 0; j < (size_t)cycle.length * cycle.repeats; j++)
                ck_assert_uint_eq(stack.items[i + j % cycle.length].pc.value, original.items[position++]);
        }
        ck_assert_uint_eq(position, original.count);
    }
}
END_TEST

SUITE("incident of a core", the_childs_signal_in_the_notes_is_no_crash,
      the_crash_text_stands_in_for_a_lost_signal_frame, a_lost_crash_record_leaves_the_thread_and_its_stack,
      registers_say_what_they_point_to, only_the_jvms_own_out_of_memory_message_is_shown,
      a_lost_reason_is_not_taken_for_a_healthy_dump, stale_stack_words_are_not_taken_for_the_dump_context,
      an_old_jit_asserts_by_aborting, an_assertion_counts_before_the_abort_that_followed_it,
      optimization_numbers_depend_on_the_release, folding_keeps_every_frame_accounted_for)
