#include "builder/heaps.h"
#include "heap/check.h"
#include "heap/core_reader.h"
#include "heap/suspects.h"
#include "model/report_json.h"
#include "support/graph_analyses.h"
#include "support/suite.h"
#include "support/synthetic.h"
#include "util/text.h"

enum { INVALID_ADDRESS = 0x1000, SHOP_PRICE = 1, SHOP_TAX = 2 };

static struct jvm *create_jvm(void)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    jvm_add_class(jvm, &(struct class_plan){"demo/Node", .fields = {"next Ldemo/Node;", "value Ljava/lang/Object;"}});
    return jvm;
}

static uint64_t add_node(struct jvm *jvm, uint64_t next, uint64_t value)
{
    const uint64_t object = jvm_add_object(jvm, jvm_find_class(jvm, "demo/Node"));
    jvm_set_field(jvm, object, "next", next);
    jvm_set_field(jvm, object, "value", value);
    return object;
}

static uint64_t add_byte_array(struct jvm *jvm, uint32_t length)
{
    return jvm_add_array(jvm, jvm_find_class(jvm, "[B"), length);
}

static void put_in_local(const struct jvm *jvm, uint64_t value)
{
    image_put(&jvm->image, jvm_get(jvm, jvm->main_thread, "J9VMThread.arg0EA"), 8, value);
}

enum analysis { CHECK, SUSPECTS, PATH };

/* Destroys the JVM, and returns the result as the command would print it. */
static json_t *run_analysis(struct jvm *jvm, enum analysis analysis, uint64_t target)
{
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    struct error error;
    if (analysis == CHECK) {
        SCOPED(core_graph_deinit) struct core_graph graph = {};
        ck_assert_msg(core_graph_init(&graph, dump->vm, nullptr, &error), "%s", error.message);
        const struct heap_check check = check_heap(&graph, false, &dump->arena);
        return mapping_to_json(&heap_check_mapping, &check);
    }
    SCOPED(release_object_graph) struct object_graph *graph = read_core_graph(dump->vm, GRAPH_REFERENCES, &error);
    ck_assert_msg(graph, "%s", error.message);
    if (analysis == PATH) {
        object_id id = resolve_object_address(graph, target, &error);
        return heap_path_to_json(find_paths(graph, nullptr, (object_list){&id, 1}, ANY_ROOT, &dump->arena, &error));
    }
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    struct heap_suspects suspects;
    ck_assert(dominator_tree_init(&tree, graph, &error) && find_suspects(&tree, &suspects, &dump->arena, &error));
    return mapping_to_json(&heap_suspects_mapping, &suspects);
}

static const json_t *get_first_item(const json_t *result, const char *list)
{
    return json_array_get(json_get_path(result, list), 0);
}

START_TEST(bad_reference_lists_previous_object_and_referrers)
{
    struct jvm *jvm = create_jvm();
    const uint64_t neighbor = add_byte_array(jvm, 8), bad = add_node(jvm, 0, neighbor + 8),
                   holder = add_node(jvm, bad, 0);
    add_node(jvm, bad, 0);
    jvm_add_global_reference(jvm, holder);
    json_auto_t *result = run_analysis(jvm, CHECK, 0);
    const json_t *problem = get_first_item(result, "problems");
    ck_assert_uint_eq(json_get_count(result, "problem_count"), 1);
    ck_assert(json_get_address(problem, "address") == bad && json_string_equals(problem, "via.name", "value"));
    ck_assert_uint_eq(json_get_address(problem, "previous.address"), neighbor);
    ck_assert_uint_eq(json_get_count(problem, "referrer_count"), 1);
    ck_assert_uint_eq(json_get_address(get_first_item(problem, "referrers"), "object.address"), holder);
}
END_TEST

START_TEST(dead_objects_and_untyped_slots_are_not_corruption)
{
    struct jvm *jvm = create_jvm();
    put_in_local(jvm, add_node(jvm, INVALID_ADDRESS, 0) + 8);
    json_auto_t *result = run_analysis(jvm, CHECK, 0);
    ck_assert(json_get_boolean(result, "complete"));
    ck_assert_uint_eq(json_get_count(result, "problem_count") + json_get_count(result, "doubt_count"), 0);
}
END_TEST

START_TEST(stale_reference_behind_untyped_slot_is_uncertain)
{
    struct jvm *jvm = create_jvm();
    put_in_local(jvm, add_node(jvm, JVM_HEAP + JVM_HEAP_SIZE - 64, 0));
    json_auto_t *result = run_analysis(jvm, CHECK, 0);
    ck_assert(json_get_count(result, "problem_count") == 0 && json_get_count(result, "doubt_count") == 1);
}
END_TEST

START_TEST(bad_roots_and_statics_are_problems)
{
    struct jvm *jvm = create_jvm();
    jvm_add_global_reference(jvm, INVALID_ADDRESS);
    jvm_add_static(jvm, "demo/Cache", "all Ldemo/Node;", INVALID_ADDRESS);
    json_auto_t *result = run_analysis(jvm, CHECK, 0);
    ck_assert(json_string_equals(get_first_item(result, "problems"), "via.kind", "jni-global"));
    ck_assert(json_string_equals(json_array_get(json_get_path(result, "problems"), 1), "via.name", "all"));
}
END_TEST

START_TEST(field_is_blamed_although_a_stack_slot_refers_to_its_value)
{
    struct jvm *jvm = create_jvm();
    const uint64_t array = add_byte_array(jvm, 4000);
    put_in_local(jvm, array);
    image_put(&jvm->image, jvm_get(jvm, jvm->main_thread, "J9VMThread.arg0EA") - 8, 8, add_node(jvm, 0, array));
    json_auto_t *result = run_analysis(jvm, SUSPECTS, 0);
    ck_assert_str_eq(json_get_string(get_first_item(result, "suspects"), "holder.name"), "demo/Node.value");
}
END_TEST

/* The builder's compiled frames have one map, whose first bit is given the frame's lowest word. */
static struct jvm *add_mapped_slot(struct jvm *jvm, uint64_t value)
{
    const struct jvm_class *class = jvm_find_class(jvm, "demo/Shop");
    const struct compiled_frame frame =
        jvm_push_compiled(jvm, jvm->main_thread, jvm_method(jvm, class, SHOP_PRICE), jvm_method(jvm, class, SHOP_TAX));
    const uint64_t header = find_shape(&jvm->shapes, "J9JITStackAtlas")->size, atlas = jvm->native_next - 32 - header;
    jvm_set(jvm, atlas, "J9JITStackAtlas.localBaseOffset", (uint64_t)-32);
    image_put(&jvm->image, atlas + header + 15, 1, 1);
    image_put(&jvm->image, frame.sp, 8, value);
    jvm_push_resolve_frame(jvm, jvm->main_thread, frame);
    return jvm;
}

START_TEST(mapped_slot_of_compiled_frame_is_certain_root)
{
    struct jvm *jvm = create_jvm();
    const uint64_t object = add_node(jvm, 0, 0);
    json_auto_t *path = run_analysis(add_mapped_slot(jvm, object), PATH, object);
    const json_t *root = json_get_path(json_array_get(path, 0), "via");
    ck_assert(json_get_boolean(root, "certain") && json_string_equals(root, "thread", "main"));
    ck_assert(starts_with(json_get_string(root, "frame"), "demo/Shop.price"));
    json_auto_t *result = run_analysis(add_mapped_slot(create_jvm(), INVALID_ADDRESS), CHECK, 0);
    ck_assert(json_string_equals(get_first_item(result, "problems"), "kind", "bad-root"));
}
END_TEST

START_TEST(path_is_shortest_and_names_its_frame)
{
    struct jvm *jvm = create_jvm();
    const uint64_t target = add_byte_array(jvm, 1);
    jvm_add_global_reference(jvm, add_node(jvm, add_node(jvm, 0, target), 0));
    put_in_local(jvm, add_node(jvm, 0, target));
    json_auto_t *path = run_analysis(jvm, PATH, target);
    ck_assert_uint_eq(json_array_size(path), 2);
    ck_assert_str_eq(json_get_string(json_array_get(path, 0), "via.frame"), "demo/Shop.main:13");
    ck_assert(!json_get_boolean(json_array_get(path, 0), "via.certain"));
    ck_assert_str_eq(json_get_string(json_array_get(path, 1), "via.name"), "value");
}
END_TEST

START_TEST(long_path_is_folded_or_truncated_with_all_steps_counted)
{
    enum { LENGTH = 1000 };
    for (int alternates = 0; alternates <= 1; alternates++) {
        struct jvm *jvm = create_jvm();
        const uint64_t target = add_node(jvm, 0, 0);
        uint64_t head = target, steps = 0;
        for (int i = 1; i < LENGTH; i++)
            head = alternates && i % 2 ? add_node(jvm, 0, head) : add_node(jvm, head, 0);
        jvm_add_global_reference(jvm, head);
        json_auto_t *path = run_analysis(jvm, PATH, target);
        JSON_EACH(step, path)
            steps += json_get_count(step, "repeats") + json_get_count(step, "omitted_before");
        ck_assert_uint_eq(steps, LENGTH);
        ck_assert_uint_eq(json_array_size(path), alternates ? 60 : 2);
    }
}
END_TEST

static uint64_t add_soft_reference(struct jvm *jvm, uint64_t referent)
{
    jvm_add_reference_classes(jvm);
    const uint64_t reference = jvm_add_object(jvm, jvm_find_class(jvm, "java/lang/ref/SoftReference"));
    jvm_set_field(jvm, reference, "referent", referent);
    jvm_set_field(jvm, reference, "queue", add_byte_array(jvm, 20000));
    return reference;
}

START_TEST(referent_is_checked_but_not_retained)
{
    for (enum analysis analysis = CHECK; analysis <= PATH; analysis++) {
        struct jvm *jvm = create_jvm();
        const uint64_t referent = add_node(jvm, INVALID_ADDRESS, add_byte_array(jvm, 100000));
        jvm_add_global_reference(jvm, add_soft_reference(jvm, referent));
        json_auto_t *result = run_analysis(jvm, analysis, referent);
        if (analysis == CHECK)
            ck_assert_uint_eq(json_get_count(result, "problem_count"), 1);
        else if (analysis == SUSPECTS)
            ck_assert_uint_eq(json_get_count(get_first_item(result, "suspects"), "retained_bytes"), 20008);
        else
            ck_assert(json_is_null(result));
    }
}
END_TEST

START_TEST(instance_retains_its_class_and_loader)
{
    for (int is_held = 0; is_held <= 1; is_held++) {
        struct jvm *jvm = create_jvm();
        const uint64_t loader = jvm_add_loader(jvm, jvm_find_class(jvm, "java/lang/ClassLoader"));
        const uint64_t task =
            jvm_add_object(jvm, jvm_add_class(jvm, &(struct class_plan){"demo/Task", .loader = loader}));
        jvm_add_global_reference(jvm, is_held ? task : 0);
        json_auto_t *path = run_analysis(jvm, PATH, jvm_get(jvm, loader, "J9ClassLoader.classLoaderObject"));
        ck_assert_uint_eq(json_array_size(path), is_held ? 3 : 0);
    }
}
END_TEST

START_TEST(linked_list_accumulates_in_its_holder)
{
    struct jvm *jvm = create_jvm();
    uint64_t head = 0;
    for (int i = 0; i < 2000; i++)
        head = add_node(jvm, head, 0);
    const uint64_t holder = jvm_add_object(jvm, jvm_find_class(jvm, "java/net/URL"));
    jvm_set_field(jvm, holder, "path", head);
    jvm_add_static(jvm, "demo/Cache", "list Ljava/net/URL;", holder);
    json_auto_t *result = run_analysis(jvm, SUSPECTS, 0);
    ck_assert_uint_eq(json_get_address(get_first_item(result, "suspects"), "object.address"), holder);
    ck_assert_uint_eq(json_get_count(get_first_item(result, "suspects"), "retained_bytes"), 16 + 2000 * UINT64_C(16));
}
END_TEST

START_TEST(many_small_objects_of_one_class_are_one_suspect)
{
    struct jvm *jvm = create_jvm();
    for (int i = 0; i < 14; i++)
        jvm_add_global_reference(jvm, add_node(jvm, 0, add_byte_array(jvm, 4000)));
    json_auto_t *result = run_analysis(jvm, SUSPECTS, 0);
    ck_assert_uint_eq(json_get_count(get_first_item(result, "suspects"), "instances"), 14);
    ck_assert_str_eq(json_get_string(get_first_item(result, "suspects"), "object.class"), "demo/Node");
}
END_TEST

START_TEST(pass_over_heap_gives_each_object_its_references)
{
    constexpr uint32_t ARRAY_LENGTH = 500;
    struct jvm *jvm = create_jvm();
    const uint64_t loader = jvm_add_loader(jvm, jvm_find_class(jvm, "java/lang/ClassLoader"));
    const struct jvm_class *wide = jvm_add_class(
        jvm, &(struct class_plan){"demo/Wide", jvm_find_class(jvm, "demo/Node"), loader,
                                  .fields = {"a Ldemo/Node;", "b Ldemo/Node;", "c Ldemo/Node;", "d Ldemo/Node;"}});
    const uint64_t array = jvm_add_array(jvm, jvm_add_array_class(jvm, "[Ldemo/Node;", "demo/Node", 2), ARRAY_LENGTH);
    for (uint64_t i = 0; i < ARRAY_LENGTH; i += 1 + i % 3) {
        const uint64_t object = jvm_add_object(jvm, wide);
        jvm_set_field(jvm, object, "d", add_node(jvm, i % 2 ? object : 0, i % 5 ? array : INVALID_ADDRESS));
        image_put(&jvm->image, array + 8 + 4 * i, 4, object);
    }
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    struct error error;
    SCOPED(release_object_graph) struct object_graph *graph = read_core_graph(dump->vm, GRAPH_REFERENCES, &error);
    ck_assert_msg(graph, "%s", error.message);
    ck_assert(has_consistent_edges(graph));
}
END_TEST

SUITE("heap graph", pass_over_heap_gives_each_object_its_references, bad_reference_lists_previous_object_and_referrers,
      dead_objects_and_untyped_slots_are_not_corruption, stale_reference_behind_untyped_slot_is_uncertain,
      field_is_blamed_although_a_stack_slot_refers_to_its_value, bad_roots_and_statics_are_problems,
      mapped_slot_of_compiled_frame_is_certain_root, path_is_shortest_and_names_its_frame,
      long_path_is_folded_or_truncated_with_all_steps_counted, referent_is_checked_but_not_retained,
      instance_retains_its_class_and_loader, linked_list_accumulates_in_its_holder,
      many_small_objects_of_one_class_are_one_suspect)
