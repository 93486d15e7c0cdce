#include "extract/threads.h"
#include "support/suite.h"
#include "support/synthetic.h"
#include "vm/monitors.h"

START_TEST(deadlock_spans_monitor_and_synchronizer)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(play_scene("deadlock", (struct jvm_options){.cpu = cpu}));
        const struct j9t_thread_dump *threads = extract_thread_dump(dump, THREAD_DETAIL_LOCKS);
        ck_assert_uint_eq(threads->deadlocks.count, 1);
        const j9t_java_threads cycle = threads->deadlocks.items[0];
        ck_assert_uint_eq(cycle.count, 2);
        ck_assert_str_eq(cycle.items[0]->name, "auditing");
        ck_assert_int_eq(cycle.items[0]->waits_for.kind, J9T_LOCK_SYNCHRONIZER);
        ck_assert_str_eq(cycle.items[1]->name, "billing");
        ck_assert_int_eq(cycle.items[1]->waits_for.kind, J9T_LOCK_MONITOR);
    }
}
END_TEST

START_TEST(timed_park_is_no_deadlock)
{
    struct jvm *jvm = play_scene("deadlock", (struct jvm_options){0});
    jvm_set(jvm, jvm_get(jvm, jvm->main_thread, "J9VMThread.linkNext"), "J9VMThread.publicFlags", 0x20000 | 0x80000);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert_uint_eq(extract_thread_dump(dump, THREAD_DETAIL_LOCKS)->deadlocks.count, 0);
}
END_TEST

START_TEST(lock_word_gives_owner_and_count)
{
    static const struct {
        uint8_t bits;
        uint64_t count;
    } words[] = {{0x00, 1}, {0x22, 3}, {0x04, 0}, {0x24, 2}, {0x38, 0}, {0x78, 1}};
    struct jvm *jvm = jvm_create((struct jvm_options){0});
    uint64_t objects[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        objects[i] = jvm_add_object(jvm, jvm_find_class(jvm, "java/lang/Object"));
        image_put(&jvm->image, objects[i] + 4, 4, jvm->main_thread | words[i].bits);
    }
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const struct object_lock lock = read_object_lock(dump->vm, objects[i]);
        ck_assert_uint_eq(lock.count, words[i].count);
        ck_assert_int_eq(lock.owner != nullptr, words[i].count != 0);
    }
}
END_TEST

START_TEST(array_lock_is_read_from_monitor_table)
{
    struct jvm *jvm = jvm_create((struct jvm_options){0});
    const uint64_t array = jvm_add_bytes(jvm, "x", 1), monitor = jvm_new(jvm, "J9ThreadMonitor");
    const uint64_t entry = jvm_new(jvm, "J9MonitorTableListEntry"), table = jvm_new(jvm, "J9HashTable");
    const uint64_t record = jvm_pool_add(jvm, table, "J9HashTable.listNodePool", "J9ObjectMonitor");
    jvm_set(jvm, jvm->vm, "J9JavaVM.monitorTableList", entry);
    jvm_set(jvm, entry, "J9MonitorTableListEntry.monitorTable", table);
    jvm_set(jvm, record, "J9ObjectMonitor.monitor", monitor);
    jvm_set(jvm, record, "J9ObjectMonitor.alternateLockword", record | 1);
    jvm_set(jvm, monitor, "J9ThreadMonitor.userData", array);
    jvm_set(jvm, monitor, "J9ThreadMonitor.count", 2);
    jvm_set(jvm, monitor, "J9ThreadMonitor.owner", jvm_get(jvm, jvm->main_thread, "J9VMThread.osThread"));
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct object_lock lock = read_object_lock(dump->vm, array);
    ck_assert_int_eq(lock.form, LOCK_INFLATED);
    ck_assert_uint_eq(lock.count, 2);
    ck_assert_str_eq(lock.owner->name, "main");
}
END_TEST

SUITE("monitors", deadlock_spans_monitor_and_synchronizer, timed_park_is_no_deadlock, lock_word_gives_owner_and_count,
      array_lock_is_read_from_monitor_table)
