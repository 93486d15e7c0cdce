#include "heap/describe.h"

#include "heap/core_reader.h"
#include "util/regex.h"
#include "util/text.h"

#include <inttypes.h>

static bool is_object_absent(const void *value)
{
    return !((const struct object_description *)value)->address;
}

static const struct member object_members[] = {
    MAP_RAW_ADDRESS("address", object_description, address),
    MAP_STRING("class", object_description, class_name),
    MAP_STRING("label", object_description, label),
    MAP_COUNT("bytes", object_description, size),
    {},
};
const struct mapping object_description_mapping = {OBJECT_MAPPING(object_description, object_members),
                                                   .is_absent = is_object_absent};

static bool is_reference_absent(const void *value)
{
    return !((const struct reference_description *)value)->label;
}

static const struct mapping kind_mapping = {
    ENUM_MAPPING(reference_kind, "field", "element", "class", "loader", "static", "constant", "module", "jni-global",
                 "finalizer", "inferred-root", "thread", "thread-state", "jni-local", "monitor", "stack")};
static const struct member reference_members[] = {
    MAP_VALUE("kind", reference_description, kind, &kind_mapping),
    MAP_STRING("name", reference_description, name),
    MAP_STRING("thread", reference_description, thread),
    MAP_STRING("frame", reference_description, frame),
    MAP_BOOLEAN("certain", reference_description, is_certain),
    MAP_STRING("label", reference_description, label),
    {},
};
const struct mapping reference_description_mapping = {OBJECT_MAPPING(reference_description, reference_members),
                                                      .is_absent = is_reference_absent};

static const struct member referrer_members[] = {
    MAP_VALUE("object", heap_referrer, object, &object_description_mapping),
    MAP_VALUE("via", heap_referrer, via, &reference_description_mapping),
    {},
};
const struct mapping heap_referrer_mapping = {OBJECT_MAPPING(heap_referrer, referrer_members)};

static const struct member totals_members[] = {
    MAP_UINT64("instances", object_totals, instances),
    MAP_UINT64("bytes", object_totals, bytes),
    {},
};
const struct mapping object_totals_mapping = {OBJECT_MAPPING(object_totals, totals_members)};

static struct object_description format_object(struct graph_object object, const char *class_name,
                                               const char *represented_name, struct arena *arena)
{
    const char *label = arena_printf(arena, "%s%s@0x%" PRIx64, represented_name ? "class " : "",
                                     represented_name ?: class_name, object.address);
    if (class_name[0] == '[')
        label = arena_printf(arena, "%s (%" PRIu32 " element%s)", label, object.array_length,
                             object.array_length == 1 ? "" : "s");
    return (struct object_description){object.address, arena_strdup(arena, class_name), label, J9T_KNOWN(object.size)};
}

struct object_description describe_object(const struct object_graph *graph, object_id id, struct arena *arena)
{
    const struct graph_object object = read_graph_object(graph, id);
    const struct graph_class *represented = find_represented_class(graph, id);
    return format_object(object, graph->classes.items[object.class_index].name,
                         represented ? represented->name : nullptr, arena);
}

struct object_description describe_core_object(struct vm *vm, uint64_t address, struct arena *arena)
{
    const struct java_class *class = object_class(vm, address), *represented = read_represented_class(vm, address);
    if (!class)
        return (struct object_description){address, .label = address ? object_label(vm, address) : nullptr};
    struct reader reader = reader_of(vm->core);
    const struct graph_object object = {
        address,
        get_object_size(vm, address),
        .array_length = class->is_array ? read_array_length(vm, &reader, object_current_address(vm, address)) : 0,
    };
    return format_object(object, class->name, represented ? represented->name : nullptr, arena);
}

const char *format_frame(const struct j9t_java_frame *frame, struct arena *arena)
{
    const char *line = frame->line.known ? arena_printf(arena, ":%" PRIu64, frame->line.value) : "";
    return arena_printf(arena, "%s.%s%s", frame->class_name ?: "?", frame->method ?: "?", line);
}

struct reference_description format_reference(const struct reference_info *info, bool is_root, struct arena *arena)
{
    static const struct {
        const char *label, *root_label;
    } labels[] = {
        [VIA_FIELD] = {"a field"},
        [VIA_ELEMENT] = {"an element"},
        [VIA_CLASS] = {"a class that it keeps loaded", "a class that is never unloaded"},
        [VIA_LOADER] = {"its loader", "a built-in class loader"},
        [VIA_STATIC] = {"a static field"},
        [VIA_CONSTANT] = {"a constant"},
        [VIA_MODULE] = {"a module"},
        [VIA_JNI_GLOBAL] = {"a JNI global reference"},
        [VIA_FINALIZER] = {"the finalizer queue"},
        [VIA_INFERRED_ROOT] = {"an unrecorded root, such as a stack slot"},
        [VIA_THREAD] = {"the Thread object"},
        [VIA_THREAD_STATE] = {"the VM's own state"},
        [VIA_JNI_LOCAL] = {"a JNI local reference"},
        [VIA_MONITOR] = {"a lock"},
        [VIA_STACK] = {"a stack slot"},
    };
    struct reference_description result = {info->kind, info->is_certain, .name = arena_strdup(arena, info->name)};
    result.label = (is_root ? labels[info->kind].root_label : nullptr) ?: labels[info->kind].label;
    if (info->name)
        result.label = arena_printf(arena, "%s%s", info->kind == VIA_STATIC ? "static " : ".", info->name);
    else if (info->kind == VIA_FIELD && info->index != NO_INDEX)
        result.label = arena_printf(arena, "the field at offset %" PRIu32, info->index);
    else if (info->kind == VIA_ELEMENT && info->index != NO_INDEX)
        result.label = arena_printf(arena, "[%" PRIu32 "]", info->index);
    if (info->thread) {
        const j9t_java_stack *stack = &info->thread->stack;
        result.thread = arena_strdup(arena, info->thread->name);
        if (info->index < stack->count && stack->items[info->index].method)
            result.frame = format_frame(&stack->items[info->index], arena);
        result.label = arena_printf(arena, "%s of thread \"%s\"%s%s", result.label, result.thread ?: "",
                                    result.frame ? " in " : "", result.frame ?: "");
    }
    return result;
}

const char *format_quantity(uint64_t count, struct arena *arena)
{
    if (count >= 1'000'000)
        return arena_printf(arena, "%.1f million", (double)count / 1e6);
    return count >= 1000 ? arena_printf(arena, "%" PRIu64 ",%03" PRIu64, count / 1000, count % 1000)
                         : arena_printf(arena, "%" PRIu64, count);
}

const char *get_stable_class_name(const char *name, struct arena *arena)
{
    if (!string_contains(name, "$$Lambda") && !string_contains(name, "$Proxy") && !string_contains(name, "/0"))
        return name;
    SCOPED(regex_matcher_deinit) struct regex_matcher matcher = {};
    return regex_replace_all(&matcher,
                             "(?<=\\$\\$Lambda)\\$\\d+|(?<=\\$Proxy)\\d+|/(0x[[:xdigit:]]+|[[:xdigit:]]{16})(?=;?$)",
                             name, "", arena);
}

uint32_t compute_percent(uint64_t part, uint64_t whole)
{
    return whole ? (uint32_t)(100.0 * (double)part / (double)whole + 0.5) : 0;
}
