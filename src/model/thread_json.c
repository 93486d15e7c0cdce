#include "model/thread_json.h"

#include "model/incident_json.h"
#include "model/thread_summary.h"
#include "util/map.h"

const struct mapping activity_mapping = {ENUM_MAPPING(j9t_activity, nullptr, "idle", "running", "network", "file",
                                                      "lock", "result", "resource", "permit", "sleep", "wait")};
const struct mapping java_state_mapping = {ENUM_MAPPING(j9t_java_state, nullptr, "runnable", "blocked", "waiting",
                                                        "sleeping", "parked", "carrying", "new", "suspended",
                                                        "terminated")};
const struct mapping lock_kind_mapping = {ENUM_MAPPING(j9t_lock_kind, nullptr, "monitor", "notification",
                                                       "synchronizer", "class-initialization", "join", "task",
                                                       "read-lock")};
static const struct mapping owner_state_mapping = {
    ENUM_MAPPING(j9t_owner_state, nullptr, "live", "terminated", "detached", "not-started")};

static const struct member held_lock_members[] = {
    MAP_STRING("lock", j9t_lock, label),
    MAP_VALUE("kind", j9t_lock, kind, &lock_kind_mapping),
    MAP_COUNT("count", j9t_lock, entry_count),
    {},
};
static const struct mapping held_lock_mapping = {OBJECT_MAPPING(j9t_lock, held_lock_members)};

static const struct member wait_members[] = {
    MAP_STRING("lock", j9t_java_thread, waits_for.label),
    MAP_VALUE("kind", j9t_java_thread, waits_for.kind, &lock_kind_mapping),
    MAP_STRING("owner", j9t_java_thread, owner_name),
    MAP_VALUE("owner_state", j9t_java_thread, owner_state, &owner_state_mapping),
    {},
};
static const struct mapping wait_mapping = {OBJECT_MAPPING(j9t_java_thread, wait_members)};

static const struct member thread_members[] = {
    MAP_STRING("name", j9t_java_thread, name),
    MAP_BOOLEAN("virtual", j9t_java_thread, is_virtual),
    MAP_ADDRESS("object", j9t_java_thread, object),
    MAP_ADDRESS("address", j9t_java_thread, address),
    MAP_COUNT("tid", j9t_java_thread, tid),
    MAP_COUNT("id", j9t_java_thread, java_id),
    MAP_VALUE("state", j9t_java_thread, state, &java_state_mapping),
    MAP_VALUE("activity", j9t_java_thread, activity, &activity_mapping),
    MAP_BOOLEAN("idle", j9t_java_thread, is_idle),
    MAP_ANSWER("in_native", j9t_java_thread, in_native),
    MAP_VM_STATE("vm_state", j9t_java_thread, vm_state),
    MAP_STRING("vm_state_meaning", j9t_java_thread, vm_state_meaning),
    MAP_STRING("carrier", j9t_java_thread, carrier),
    MAP_COUNT("cpu_time_ns", j9t_java_thread, cpu_time_ns),
    MAP_COUNT("allocated_bytes", j9t_java_thread, allocated_bytes),
    MAP_COUNT("cpu_percent", j9t_java_thread, cpu_percent),
    MAP_COUNT("top_cpu_percent", j9t_java_thread, top_cpu_percent),
    MAP_UINT64("unchanged_count", j9t_java_thread, unchanged_count),
    MAP_UINT64("blocked_count", j9t_java_thread, blocked_count),
    MAP_LIST("holds", j9t_java_thread, holds, &held_lock_mapping),
    MAP_BOOLEAN("stack_stale", j9t_java_thread, is_stack_stale),
    MAP_BOOLEAN("stack_complete", j9t_java_thread, is_stack_complete),
    {},
};
static const struct mapping java_thread_mapping = {OBJECT_MAPPING(j9t_java_thread, thread_members)};

/* Threads share stacks, so each is converted once. The maps hold one more than an index into the arrays. */
struct stack_cache {
    struct map java_positions, native_positions;
    json_t *java_stacks, *native_stacks;
};

static json_t *thread_to_json(const struct j9t_java_thread *thread, struct stack_cache *cache)
{
    json_t *object = mapping_to_json(&java_thread_mapping, thread);
    json_object_set_new_nocheck(object, "waits_for",
                                thread->waits_for.kind ? mapping_to_json(&wait_mapping, thread) : json_null());
    uint64_t *position = map_slot(&cache->java_positions, (uintptr_t)thread->stack->frames.items);
    if (!*position) {
        json_array_append_new(cache->java_stacks, java_stack_to_json(&thread->stack->frames));
        *position = json_array_size(cache->java_stacks);
    }
    json_object_set_new_nocheck(object, "stack_group", json_count(*position));
    json_object_set_nocheck(object, "java_stack", json_array_get(cache->java_stacks, *position - 1));
    position = map_slot(&cache->native_positions, (uintptr_t)thread->native_stack.items);
    if (!*position) {
        json_array_append_new(cache->native_stacks,
                              thread->native_stack.count ? native_stack_to_json(&thread->native_stack) : json_null());
        *position = json_array_size(cache->native_stacks);
    }
    json_object_set_nocheck(object, "native_stack", json_array_get(cache->native_stacks, *position - 1));
    return object;
}

json_t *threads_to_json(const struct j9t_thread_dump *dump)
{
    struct stack_cache cache = {.java_stacks = json_array(), .native_stacks = json_array()};
    json_t *threads = json_array();
    FOR_EACH(thread, dump->threads)
        json_array_append_new(threads, thread_to_json(*thread, &cache));
    map_deinit(&cache.java_positions);
    map_deinit(&cache.native_positions);
    json_decref(cache.java_stacks);
    json_decref(cache.native_stacks);
    return threads;
}

static const struct member dump_members[] = {
    MAP_STRING("path", j9t_dump_counts, path),
    MAP_COUNT("elapsed_ms", j9t_dump_counts, elapsed_ms),
    MAP_UINT64("threads", j9t_dump_counts, thread_count),
    MAP_UINT64("virtual", j9t_dump_counts, virtual_count),
    MAP_UINT64("running", j9t_dump_counts, running_count),
    MAP_UINT64("io", j9t_dump_counts, io_count),
    MAP_UINT64("blocked", j9t_dump_counts, blocked_count),
    MAP_UINT64("waiting", j9t_dump_counts, waiting_count),
    MAP_UINT64("idle", j9t_dump_counts, idle_count),
    {},
};
static const struct mapping dump_mapping = {OBJECT_MAPPING(j9t_dump_counts, dump_members)};

static const struct member group_members[] = {
    MAP_UINT64("thread_count", j9t_stack_group, thread_count),
    MAP_UINT64("unchanged_count", j9t_stack_group, unchanged_count),
    MAP_STRINGS("thread_names", j9t_stack_group, thread_names),
    MAP_VALUE("activity", j9t_stack_group, activity, &activity_mapping),
    MAP_STRING("method", j9t_stack_group, method),
    MAP_LIST("java_stack", j9t_stack_group, java_stack, &java_frame_mapping),
    {},
};
static const struct mapping group_mapping = {OBJECT_MAPPING(j9t_stack_group, group_members)};

static const struct member blocking_members[] = {
    MAP_UINT32("depth", j9t_blocking_node, depth),
    MAP_STRING("thread", j9t_blocking_node, thread),
    MAP_UINT64("thread_count", j9t_blocking_node, thread_count),
    MAP_UINT64("blocked_count", j9t_blocking_node, blocked_count),
    MAP_STRING("lock", j9t_blocking_node, lock),
    MAP_VALUE("activity", j9t_blocking_node, activity, &activity_mapping),
    MAP_STRING("method", j9t_blocking_node, method),
    MAP_BOOLEAN("deadlocked", j9t_blocking_node, is_deadlocked),
    {},
};
static const struct mapping blocking_mapping = {OBJECT_MAPPING(j9t_blocking_node, blocking_members)};

static const struct mapping count_mapping = {.type = VALUE_UINT64, .size = sizeof(uint64_t)};
static const struct member pattern_members[] = {
    MAP_STRING("name", j9t_name_counts, name),
    MAP_LIST("thread_counts", j9t_name_counts, thread_counts, &count_mapping),
    {},
};
static const struct mapping pattern_mapping = {OBJECT_MAPPING(j9t_name_counts, pattern_members)};

static const struct member sample_members[] = {
    MAP_BOOLEAN("present", thread_sample, is_present),
    MAP_VALUE("activity", thread_sample, activity, &activity_mapping),
    MAP_BOOLEAN("idle", thread_sample, is_idle),
    MAP_BOOLEAN("unchanged", thread_sample, is_unchanged),
    MAP_STRING("method", thread_sample, method),
    MAP_COUNT("cpu_percent", thread_sample, cpu_percent),
    {},
};
static const struct mapping sample_mapping = {OBJECT_MAPPING(thread_sample, sample_members)};

static const struct member history_members[] = {
    MAP_STRING("thread", j9t_thread_history, name),
    MAP_LIST("samples", j9t_thread_history, samples, &sample_mapping),
    {},
};
static const struct mapping history_mapping = {OBJECT_MAPPING(j9t_thread_history, history_members)};

static const struct member flame_members[] = {
    MAP_UINT32("depth", j9t_flame_node, depth),
    MAP_STRING("method", j9t_flame_node, method),
    MAP_UINT64("samples", j9t_flame_node, sample_count),
    MAP_BOOLEAN("jdk", j9t_flame_node, is_jdk),
    {},
};
static const struct mapping flame_mapping = {OBJECT_MAPPING(j9t_flame_node, flame_members)};

static const struct member summary_members[] = {
    MAP_LIST("dumps", j9t_thread_summary, dumps, &dump_mapping),
    MAP_LIST("stack_groups", j9t_thread_summary, stack_groups, &group_mapping),
    MAP_LIST("blocking_tree", j9t_thread_summary, blocking_tree, &blocking_mapping),
    MAP_LIST("name_patterns", j9t_thread_summary, name_patterns, &pattern_mapping),
    MAP_LIST("histories", j9t_thread_summary, histories, &history_mapping),
    MAP_LIST("flame_graph", j9t_thread_summary, flame_graph, &flame_mapping),
    {},
};

static bool is_summary_absent(const void *summary)
{
    return !((const struct j9t_thread_summary *)summary)->dumps.count;
}

const struct mapping thread_summary_mapping = {OBJECT_MAPPING(j9t_thread_summary, summary_members),
                                               .is_absent = is_summary_absent};
