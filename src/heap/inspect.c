#include "heap/inspect.h"

#include "heap/collections.h"
#include "heap/core_reader.h"
#include "heap/values.h"
#include "util/parallel.h"
#include "util/text.h"

constexpr uint64_t DEFAULT_ENTRY_COUNT = 50;
constexpr uint64_t DEFAULT_BYTE_COUNT = 1024;
constexpr size_t MAX_REFERRER_COUNT = 10;
constexpr size_t MAX_PREVIEW_LENGTH = 120;

struct inspector {
    struct object_graph *graph;
    struct inspect_options options;
    struct inspection result;
    struct arena *arena;
};

static struct inspected_value inspect_reference(const struct inspector *inspector, uint64_t address)
{
    struct vm *vm = inspector->graph->vm;
    if (!address)
        return (struct inspected_value){.text = "null"};
    address = object_current_address(vm, address);
    return (struct inspected_value){describe_core_object(vm, address, inspector->arena),
                                    format_simple_object(vm, address, MAX_PREVIEW_LENGTH, inspector->arena)};
}

static void add_fields(struct inspector *inspector, const struct class_fields *list, uint64_t object,
                       const struct java_class *static_owner)
{
    struct vm *vm = inspector->graph->vm;
    if (!list->is_reliable)
        report_warning(vm->diagnostics, "fields-unknown", "The fields of %s cannot be computed.",
                       static_owner ? static_owner->name : inspector->result.object.class_name);
    FOR_EACH(field, list->fields) {
        if (!list->is_reliable || field->is_hidden)
            continue;
        struct reader reader = reader_of(vm->core);
        struct j9t_number bits = static_owner ? static_value(vm, static_owner, field->name)
                                              : J9T_KNOWN(read_java_field(vm, &reader, object, field));
        struct inspected_value value = {};
        if (bits.known && reader.status == READ_OK)
            value = field->is_reference
                        ? inspect_reference(inspector, bits.value)
                        : (struct inspected_value){
                              .text = format_primitive(field->signature[0], bits.value, inspector->arena)};
        PUSH(inspector->arena, inspector->result.fields,
             (struct inspected_field){field->name, field->signature, static_owner, value});
    }
}

/* Returns the end of the indexes to show, and records their range. */
static uint64_t select_range(struct inspector *inspector, uint64_t count, uint64_t default_count)
{
    inspector->result.entry_count = J9T_KNOWN(count);
    inspector->result.first_index = min_u64(inspector->options.first_index, count);
    const uint64_t end =
        min_u64(count, inspector->result.first_index + (inspector->options.max_count ?: default_count));
    inspector->result.omitted_entry_count = count - end;
    return end;
}

/* Trailing zeros are the unused part of a buffer. The range may start or end inside a character. */
static const char *decode_printable_text(const char *bytes, size_t length, struct arena *arena)
{
    while (length && !bytes[length - 1])
        length--;
    for (const char *next = bytes; next < bytes + length;) {
        const bool is_at_edge = next - bytes < 3 || bytes + length - next <= 3;
        const uint32_t character = decode_character(&next, bytes + length);
        if (character == REPLACEMENT_CHARACTER
                ? !is_at_edge || length < 16
                : character < ' ' && character != '\t' && character != '\n' && character != '\r')
            return nullptr;
    }
    return length ? convert_to_utf8(arena, bytes, length) : nullptr;
}

static void add_elements(struct inspector *inspector, const struct java_class *class, struct graph_object array)
{
    struct vm *vm = inspector->graph->vm;
    struct inspection *result = &inspector->result;
    struct arena *arena = inspector->arena;
    const char type = class->holds_references ? 'L' : class->name[1];
    const bool is_buffer = type == 'B' || type == 'C';
    const uint64_t end =
        select_range(inspector, array.array_length, is_buffer ? DEFAULT_BYTE_COUNT : DEFAULT_ENTRY_COUNT);
    LIST(uint16_t) units = {};
    LIST(char) bytes = {};
    struct reader reader = reader_of(vm->core);
    for (uint64_t i = result->first_index; i < end; i++) {
        const struct element_run run = read_array_run(vm, &reader, array.address, class->element_size, i);
        const uint64_t bits = type == 'L' ? read_reference(vm, &reader, run.address)
                                          : read_integer(&reader, run.address, class->element_size);
        if (reader.status != READ_OK) {
            report_unreadable(vm, &reader, "values-missing", "The rest of the array");
            break;
        }
        if (type == 'B')
            PUSH(arena, bytes, (char)bits);
        else if (type == 'C')
            PUSH(arena, units, (uint16_t)bits);
        else
            PUSH(arena, result->entries,
                 (struct inspected_entry){
                     i, .value = type == 'L' ? inspect_reference(inspector, bits)
                                             : (struct inspected_value){.text = format_primitive(type, bits, arena)}});
    }
    while (units.count && !units.items[units.count - 1])
        units.count--;
    result->text = type == 'C' ? utf16_to_utf8(arena, units.items, units.count)
                               : decode_printable_text(bytes.items, bytes.count, arena);
    if (type != 'B' || result->text)
        return;
    char *hex = ARENA_NEW(arena, char, 2 * bytes.count + 1);
    for (size_t i = 0; i < bytes.count; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)bytes.items[i]);
    result->hex = hex;
}

static void add_values(struct inspector *inspector, struct graph_object object)
{
    struct vm *vm = inspector->graph->vm;
    const struct java_class *class = object_class(vm, object.address),
                            *represented = read_represented_class(vm, object.address);
    if (!class)
        return;
    if (class->is_array) {
        add_elements(inspector, class, object);
        return;
    }
    inspector->result.text =
        java_string(vm, object.address) ?: format_simple_object(vm, object.address, 0, inspector->arena);
    if (represented) {
        const struct class_fields statics = static_fields(vm, represented, inspector->arena);
        add_fields(inspector, &statics, 0, represented);
    }
    add_fields(inspector, instance_fields(vm, class), object.address, nullptr);
    struct java_collection collection;
    const struct inspect_options options = inspector->options;
    if (!read_collection(vm, object.address, options.first_index + (options.max_count ?: DEFAULT_ENTRY_COUNT),
                         &collection, inspector->arena))
        return;
    select_range(inspector, collection.size.value, DEFAULT_ENTRY_COUNT);
    for (uint64_t i = inspector->result.first_index; i < collection.entries.count; i++)
        PUSH(inspector->arena, inspector->result.entries,
             (struct inspected_entry){i,
                                      collection.is_map ? inspect_reference(inspector, collection.entries.items[i].key)
                                                        : (struct inspected_value){},
                                      inspect_reference(inspector, collection.entries.items[i].value)});
}

static void add_references(struct inspector *inspector, object_id id)
{
    const uint64_t end = select_range(inspector, UINT32_MAX, DEFAULT_ENTRY_COUNT);
    uint64_t count = 0;
    for (struct reference_iterator references = {inspector->graph, .holder = id}; next_reference(&references); count++)
        if (count >= inspector->result.first_index && count < end)
            PUSH(inspector->arena, inspector->result.entries,
                 (struct inspected_entry){
                     count, .value.object = describe_object(inspector->graph, references.target, inspector->arena)});
    select_range(inspector, count, DEFAULT_ENTRY_COUNT);
}

struct referrer_search {
    object_id target;
    struct worker_referrers {
        alignas(64) uint64_t count;
        size_t kept_count;
        object_id sources[MAX_REFERRER_COUNT + 1]; /* the lowest, in order */
    } workers[MAX_WORKER_COUNT];
};

static void collect_referrers(void *context, size_t worker_index, const struct graph_edge *edges, size_t count)
{
    struct referrer_search *search = context;
    struct worker_referrers *worker = &search->workers[worker_index];
    for (size_t i = 0; i < count; i++) {
        if (edges[i].target != search->target)
            continue;
        worker->count++;
        size_t index = worker->kept_count;
        while (index && worker->sources[index - 1] > edges[i].source)
            index--;
        if (index && worker->sources[index - 1] == edges[i].source)
            continue;
        memmove(&worker->sources[index + 1], &worker->sources[index], (worker->kept_count - index) * sizeof(object_id));
        worker->sources[index] = edges[i].source;
        worker->kept_count = min_u64(worker->kept_count + 1, MAX_REFERRER_COUNT);
    }
}

static void add_referrer(struct inspector *inspector, object_id holder, uint32_t position)
{
    struct object_graph *graph = inspector->graph;
    if (inspector->result.referrers.count == MAX_REFERRER_COUNT)
        return;
    const struct reference_info info = graph->reader->describe_reference(graph, holder, position);
    const bool is_root = holder == ROOT_OBJECT;
    PUSH(inspector->arena, inspector->result.referrers,
         (struct heap_referrer){is_root ? (struct object_description){}
                                        : describe_object(graph, holder, inspector->arena),
                                format_reference(&info, is_root, inspector->arena)});
}

static void add_referrers(struct inspector *inspector, object_id id)
{
    struct referrer_search search = {.target = id};
    visit_graph(inspector->graph, "Finding referrers",
                (struct graph_visitor){.visit_edges = collect_referrers, .context = &search});
    FOR_EACH(root, inspector->graph->roots) {
        if (root->target == id) {
            inspector->result.referrer_count++;
            add_referrer(inspector, ROOT_OBJECT, root->position);
        }
    }
    LIST(object_id) sources = {};
    for (const struct worker_referrers *worker = search.workers; worker < search.workers + MAX_WORKER_COUNT; worker++) {
        inspector->result.referrer_count += worker->count;
        for (size_t i = 0; i < worker->kept_count; i++)
            PUSH(inspector->arena, sources, worker->sources[i]);
    }
    SORT(sources, compare_object_ids);
    FOR_EACH(source, sources)
        add_referrer(inspector, *source, find_reference_position(inspector->graph, *source, id));
}

struct inspection inspect_object(struct object_graph *graph, object_id id, struct inspect_options options,
                                 struct arena *arena)
{
    struct inspector inspector = {
        graph, options, {graph->is_complete, graph->vm, .object = describe_object(graph, id, arena)}, arena};
    if (graph->vm)
        add_values(&inspector, read_graph_object(graph, id));
    else
        add_references(&inspector, id);
    add_referrers(&inspector, id);
    return inspector.result;
}

static bool is_value_absent(const void *item)
{
    const struct inspected_value *value = item;
    return !value->object.address && !value->text;
}

static const struct member value_members[] = {
    MAP_VALUE("object", inspected_value, object, &object_description_mapping),
    MAP_STRING("text", inspected_value, text),
    {},
};
static const struct mapping value_mapping = {OBJECT_MAPPING(inspected_value, value_members),
                                             .is_absent = is_value_absent};

static const struct member field_members[] = {
    MAP_STRING("name", inspected_field, name),
    MAP_STRING("type", inspected_field, type),
    MAP_BOOLEAN("static", inspected_field, is_static),
    MAP_VALUE("value", inspected_field, value, &value_mapping),
    {},
};
static const struct mapping field_mapping = {OBJECT_MAPPING(inspected_field, field_members)};

static const struct member entry_members[] = {
    MAP_UINT64("index", inspected_entry, index),
    MAP_VALUE("key", inspected_entry, key, &value_mapping),
    MAP_VALUE("value", inspected_entry, value, &value_mapping),
    {},
};
static const struct mapping entry_mapping = {OBJECT_MAPPING(inspected_entry, entry_members)};

static const struct member inspection_members[] = {
    MAP_BOOLEAN("complete", inspection, is_complete),
    MAP_BOOLEAN("has_values", inspection, has_values),
    MAP_VALUE("object", inspection, object, &object_description_mapping),
    MAP_STRING("text", inspection, text),
    MAP_STRING("hex", inspection, hex),
    MAP_LIST("fields", inspection, fields, &field_mapping),
    MAP_COUNT("entry_count", inspection, entry_count),
    MAP_UINT64("first_index", inspection, first_index),
    MAP_UINT64("omitted_entries", inspection, omitted_entry_count),
    MAP_LIST("entries", inspection, entries, &entry_mapping),
    MAP_UINT64("referrer_count", inspection, referrer_count),
    MAP_LIST("referrers", inspection, referrers, &heap_referrer_mapping),
    {},
};
const struct mapping inspection_mapping = {OBJECT_MAPPING(inspection, inspection_members)};
