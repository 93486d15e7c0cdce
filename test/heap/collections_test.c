#include "builder/heaps.h"
#include "heap/collections.h"
#include "support/suite.h"
#include "support/synthetic.h"

#define OBJECT " Ljava/lang/Object;"

constexpr size_t ITEM_COUNT = 4;

struct fixture {
    struct jvm *jvm;
    uint64_t items[ITEM_COUNT];
    const struct jvm_class *array_class;
};

static struct fixture create_fixture(void)
{
    struct fixture fixture = {.jvm = play_scene("healthy", (struct jvm_options){})};
    fixture.array_class = jvm_add_array_class(fixture.jvm, "[Ljava/net/URL;", "java/net/URL", 2);
    for (size_t i = 0; i < ITEM_COUNT; i++)
        fixture.items[i] = jvm_add_object(fixture.jvm, jvm_find_class(fixture.jvm, "java/net/URL"));
    jvm_add_class(fixture.jvm, &(struct class_plan){"demo/Node", .fields = {"key" OBJECT, "value" OBJECT, "next" OBJECT,
                                                                            "left" OBJECT, "right" OBJECT}});
    return fixture;
}

static uint64_t add_array(const struct fixture *fixture, const uint64_t elements[static ITEM_COUNT])
{
    const uint64_t array = jvm_add_array(fixture->jvm, fixture->array_class, ITEM_COUNT);
    for (size_t i = 0; i < ITEM_COUNT; i++)
        image_put(&fixture->jvm->image, array + 8 + 4 * i, 4, elements[i]);
    return array;
}

/* Maps item `index` to the next item. */
static uint64_t add_node(const struct fixture *fixture, size_t index, const char *link_field, uint64_t linked)
{
    const uint64_t node = jvm_add_object(fixture->jvm, jvm_find_class(fixture->jvm, "demo/Node"));
    jvm_set_field(fixture->jvm, node, "key", fixture->items[index]);
    jvm_set_field(fixture->jvm, node, "value", fixture->items[index + 1]);
    jvm_set_field(fixture->jvm, node, link_field, linked);
    return node;
}

static uint64_t add_collection(const struct fixture *fixture, const char *class, const char *data_field, uint64_t data,
                               const char *number_field, uint64_t number)
{
    char declarations[2][64];
    snprintf(declarations[0], sizeof declarations[0], "%s" OBJECT, data_field);
    snprintf(declarations[1], sizeof declarations[1], "%s I", number_field);
    const uint64_t object = jvm_add_object(
        fixture->jvm,
        jvm_add_class(fixture->jvm, &(struct class_plan){class, .fields = {declarations[0], declarations[1]}}));
    jvm_set_field(fixture->jvm, object, data_field, data);
    jvm_set_field(fixture->jvm, object, number_field, number);
    return object;
}

/* Each collection holds items 0, 1 and 2 in that order, as its elements or as its keys. */
static void check_collection(struct dump *dump, const struct fixture *fixture, uint64_t object, bool is_map)
{
    for (uint64_t max_count = 2; max_count <= ITEM_COUNT; max_count += 2) {
        struct java_collection collection;
        ck_assert(read_collection(dump->vm, object, max_count, &collection, &dump->arena));
        ck_assert(collection.is_map == is_map && collection.size.value == 3);
        ck_assert_uint_eq(collection.entries.count, min_u64(max_count, 3));
        for (size_t i = 0; i < collection.entries.count; i++) {
            ck_assert_uint_eq(collection.entries.items[i].key, is_map ? fixture->items[i] : 0);
            ck_assert_uint_eq(collection.entries.items[i].value, fixture->items[i + is_map]);
        }
    }
}

START_TEST(collections_are_read_in_iteration_order)
{
    const struct fixture fixture = create_fixture();
    const uint64_t *items = fixture.items;
    const uint64_t list =
        add_collection(&fixture, "java/util/ArrayList", "elementData", add_array(&fixture, items), "size", 3);
    const uint64_t ring = add_array(&fixture, (const uint64_t[]){items[2], 0, items[0], items[1]});
    const uint64_t deque = add_collection(&fixture, "java/util/ArrayDeque", "elements", ring, "head", 2);
    const uint64_t table =
        add_array(&fixture, (const uint64_t[]){0, add_node(&fixture, 0, "next", add_node(&fixture, 1, "next", 0)), 0,
                                               add_node(&fixture, 2, "next", 0)});
    const uint64_t map = add_collection(&fixture, "java/util/HashMap", "table", table, "size", 3);
    const uint64_t set = add_collection(&fixture, "java/util/HashSet", "map", map, "unused", 0);
    const uint64_t root =
        add_node(&fixture, 2, "left", add_node(&fixture, 0, "right", add_node(&fixture, 1, "left", 0)));
    const uint64_t tree = add_collection(&fixture, "java/util/TreeMap", "root", root, "size", 3);
    const uint64_t head =
        add_node(&fixture, 0, "next",
                 add_node(&fixture, 0, "next", add_node(&fixture, 1, "next", add_node(&fixture, 2, "next", 0))));
    jvm_set_field(fixture.jvm, head, "key", 0);
    const uint64_t index = add_collection(&fixture, "demo/Index", "node", head, "level", 1);
    const uint64_t skip_list =
        add_collection(&fixture, "java/util/concurrent/ConcurrentSkipListMap", "head", index, "unused", 0);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(fixture.jvm);
    check_collection(dump, &fixture, list, false);
    check_collection(dump, &fixture, deque, false);
    check_collection(dump, &fixture, map, true);
    check_collection(dump, &fixture, set, false);
    check_collection(dump, &fixture, tree, true);
    check_collection(dump, &fixture, skip_list, true);
    ck_assert(!read_collection(dump->vm, items[0], 1, &(struct java_collection){}, &dump->arena));
}
END_TEST

SUITE("collections", collections_are_read_in_iteration_order)
