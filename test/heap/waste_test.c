#include "builder/heaps.h"
#include "heap/core_reader.h"
#include "heap/waste.h"
#include "support/suite.h"
#include "support/synthetic.h"

START_TEST(java_8_strings_are_compared_without_the_spare_capacity_of_their_arrays)
{
    static const struct {
        const char *bytes;
        uint32_t count; /* of two-byte characters */
    } strings[] = {{"aabb", 2}, {"aabbcc", 2}, {"aabbddee", 2}, {"aabbcc", 3}};
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){});
    const struct jvm_class *class =
        jvm_add_class(jvm, &(struct class_plan){"java/lang/String", .fields = {"value [B", "count I"}});
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const uint64_t string = jvm_add_object(jvm, class);
        jvm_set_field(jvm, string, "value", jvm_add_bytes(jvm, strings[i].bytes, (uint32_t)strlen(strings[i].bytes)));
        jvm_set_field(jvm, string, "count", strings[i].count);
        jvm_add_global_reference(jvm, string);
    }
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    struct error error;
    SCOPED(release_object_graph) struct object_graph *graph = read_core_graph(dump->vm, GRAPH_REFERENCES, &error);
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    ck_assert_msg(graph && dominator_tree_init(&tree, graph, &error), "%s", error.message);
    const struct heap_waste waste = find_waste(&tree, (struct waste_options){.max_row_count = 5}, &dump->arena);
    ck_assert_int_eq(waste.categories.items[0].kind, WASTE_DUPLICATE_STRINGS);
    ck_assert_uint_eq(waste.categories.items[0].instances, 2);
}
END_TEST

SUITE("waste", java_8_strings_are_compared_without_the_spare_capacity_of_their_arrays)
