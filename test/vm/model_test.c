#include "support/suite.h"
#include "support/synthetic.h"
#include "vm/objects.h"
#include "vm/threads.h"

START_TEST(a_subclass_fills_the_spare_slot_of_its_parent)
{
    struct jvm *jvm = jvm_create((struct jvm_options){.cpu = CPU_S390X});
    const struct jvm_class *entity =
        jvm_add_class(jvm, &(struct class_plan){"demo/Entity", .fields = {"version B", "id J"}});
    const uint64_t order = jvm_add_object(
        jvm, jvm_add_class(jvm, &(struct class_plan){"demo/Order", entity,
                                                     .fields = {"customer Ljava/lang/String;", "count I", "total D"}}));
    jvm_set_field(jvm, order, "id", 0x1122334455);
    jvm_set_field(jvm, order, "count", 7);
    jvm_set_field(jvm, order, "customer", jvm_add_string(jvm, "caf\xe9"));
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct class_fields *fields = instance_fields(dump->vm, object_class(dump->vm, order));
    ck_assert_uint_eq(find_field(fields, "count")->offset, 20);
    ck_assert_uint_eq(find_field(fields, "total")->offset, 24);
    ck_assert_uint_eq(object_value(dump->vm, order, "id").value, 0x1122334455);
    ck_assert_uint_eq(object_value(dump->vm, order, "count").value, 7);
    ck_assert_str_eq(java_string(dump->vm, object_reference(dump->vm, order, "customer")), "café");
    ck_assert(!object_value(dump->vm, order, "absent").known);
}
END_TEST

START_TEST(fields_that_disagree_with_the_class_are_not_used)
{
    struct jvm *jvm = jvm_create((struct jvm_options){0});
    const struct jvm_class *class = jvm_add_class(jvm, &(struct class_plan){"demo/Odd", .fields = {"a J"}});
    const uint64_t object = jvm_add_object(jvm, class);
    jvm_set(jvm, class->address, "J9Class.totalInstanceSize", 20);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert(!object_value(dump->vm, object, "a").known);
}
END_TEST

START_TEST(a_forwarded_object_is_read_from_its_copy)
{
    struct jvm *jvm = jvm_create((struct jvm_options){0});
    const uint64_t original = jvm_add_string(jvm, "old"), copy = jvm_add_string(jvm, "new");
    image_put(&jvm->image, original, 8, copy | 4);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert_str_eq(java_string(dump->vm, original), "new");
}
END_TEST

START_TEST(a_circular_list_of_segments_gives_each_class_once)
{
    struct jvm *jvm = jvm_create((struct jvm_options){0});
    const size_t count = jvm->class_count;
    const uint64_t first =
        jvm_get(jvm, jvm_get(jvm, jvm->vm, "J9JavaVM.classMemorySegments"), "J9MemorySegmentList.nextSegment");
    uint64_t last = first;
    while (jvm_get(jvm, last, "J9MemorySegment.nextSegment"))
        last = jvm_get(jvm, last, "J9MemorySegment.nextSegment");
    jvm_set(jvm, last, "J9MemorySegment.nextSegment", first);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert_uint_eq(vm_classes(dump->vm)->classes.count, count);
    ck_assert(dump_has_diagnostic(dump, "classes-incomplete"));
}
END_TEST

START_TEST(many_segments_are_listed_in_order_around_a_damaged_one)
{
    struct jvm *jvm = jvm_create((struct jvm_options){0});
    while (jvm->class_count < JVM_MOST_CLASSES)
        jvm_add_class(jvm, &(struct class_plan){.name = "demo/Filler"});
    const uint64_t damaged = jvm->classes[JVM_MOST_CLASSES / 4].address;
    jvm_set(jvm, damaged, "J9Class.eyecatcher", 0);
    address_list expected = {0};
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < jvm->class_count; i++)
        if (jvm->classes[i].address != damaged)
            PUSH(&arena, expected, jvm->classes[i].address);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct class_list *list = vm_classes(dump->vm);
    ck_assert_uint_eq(list->classes.count, expected.count);
    FOR_EACH(address, expected)
        ck_assert_uint_eq(list->classes.items[address - expected.items].address, *address);
    ck_assert(!list->is_complete && dump_has_diagnostic(dump, "classes-incomplete"));
}
END_TEST

START_TEST(a_broken_ring_of_threads_is_read_from_both_ends)
{
    struct jvm *jvm = play_scene("deadlock", (struct jvm_options){0});
    jvm_set(jvm, jvm_get(jvm, jvm->main_thread, "J9VMThread.linkNext"), "J9VMThread.linkNext", 0xbad00);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert_uint_eq(vm_threads(dump->vm)->threads.count, 4);
    ck_assert(dump_has_diagnostic(dump, "threads-incomplete"));
}
END_TEST

SUITE("VM model", a_subclass_fills_the_spare_slot_of_its_parent, fields_that_disagree_with_the_class_are_not_used,
      a_forwarded_object_is_read_from_its_copy, a_circular_list_of_segments_gives_each_class_once,
      many_segments_are_listed_in_order_around_a_damaged_one, a_broken_ring_of_threads_is_read_from_both_ends)
