#include "extract/threads.h"
#include "shell/session.h"

START_TEST(notified_thread_with_free_monitor_is_runnable_in_model_and_shell)
{
    constexpr uint64_t PUBLIC_FLAG_WAITING = 0x100;
    constexpr uint64_t OS_FLAG_NOTIFIED = 0x10;
    struct jvm *jvm = jvm_create((struct jvm_options){});
    const uint64_t thread = jvm_add_thread(jvm, "consumer");
    jvm_set(jvm, thread, "J9VMThread.publicFlags", PUBLIC_FLAG_WAITING);
    jvm_set(jvm, thread, "J9VMThread.blockingEnterObject",
            jvm_add_object(jvm, jvm_find_class(jvm, "java/lang/Object")));
    jvm_set(jvm, jvm_get(jvm, thread, "J9VMThread.osThread"), "J9Thread.flags", OS_FLAG_NOTIFIED);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct j9t_java_thread *consumer = extract_thread_dump(dump, THREAD_DETAIL_FULL)->threads.items[1];
    ck_assert_str_eq(consumer->name, "consumer");
    ck_assert_int_eq(consumer->state, J9T_STATE_RUNNABLE);
    ASSERT_HAS(answer_to(dump, "info thread %d", (int)consumer->tid.value), "Thread.State:  RUNNABLE");
}
END_TEST

START_TEST(vm_state_is_described_for_the_release)
{
    struct jvm *jvm = jvm_create((struct jvm_options){.release = "0.51.0"});
    jvm_set_vm_state(jvm, jvm->main_thread, 0x540ff);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ASSERT_HAS(extract_thread_dump(dump, THREAD_DETAIL_FULL)->threads.items[0]->vm_state_meaning,
               "inductionVariableAnalysis");
}
END_TEST

SUITE("threads", notified_thread_with_free_monitor_is_runnable_in_model_and_shell,
      vm_state_is_described_for_the_release)
