/* The THREADS section. */
#include "logs/javacore_threads.h"

#include "logs/frames.h"
#include "logs/javacore_parts.h"
#include "model/thread_dump.h"
#include "util/text.h"

#include <string.h>

static constexpr size_t MAX_FAILING_THREAD_COUNT = 64;
static constexpr uint64_t NS_PER_SECOND = 1'000'000'000;
static constexpr uint64_t FIRST_VERSION_WITH_VIRTUAL_THREADS = 19;

static enum j9t_java_state parse_state(const char *text, const char *label)
{
    static const struct {
        char letters[4];
        enum j9t_java_state state;
    } states[] = {{"R", J9T_STATE_RUNNABLE},  {"CW", J9T_STATE_WAITING}, {"P", J9T_STATE_PARKED},
                  {"B", J9T_STATE_BLOCKED},   {"MW", J9T_STATE_BLOCKED}, {"S", J9T_STATE_SUSPENDED},
                  {"Z", J9T_STATE_TERMINATED}};
    const char *start = strstr(text, label);
    if (!start)
        return J9T_STATE_UNKNOWN;
    start += strlen(label);
    const size_t length = strcspn(start, ",)");
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (length == strlen(states[i].letters) && memcmp(start, states[i].letters, length) == 0)
            return states[i].state;
    return J9T_STATE_UNKNOWN;
}

static void clear_wait(struct j9t_java_thread *thread)
{
    thread->waits_for = (struct j9t_lock){};
    thread->owner = nullptr;
    thread->owner_name = nullptr;
    thread->owner_state = J9T_OWNER_STATE_UNKNOWN;
}

/* "CW" covers sleeping, and before `vmstate` was added it also covered a running thread that the dump had halted. */
static void refine_state(struct javacore_thread *entry)
{
    struct j9t_java_thread *thread = &entry->thread;
    const struct j9t_thread_stack *stack = thread->stack;
    if (thread->state == J9T_STATE_WAITING && stack->activity == J9T_ACTIVITY_SLEEP)
        thread->state = J9T_STATE_SLEEPING;
    if (thread->state == J9T_STATE_WAITING && !entry->has_vm_state && !thread->waits_for.kind && stack->frames.count &&
        stack->frames.items[0].mode != J9T_MODE_NATIVE)
        thread->state = J9T_STATE_RUNNABLE;
    /* Newer releases call a thread runnable, and name no lock, while it waits for the initialization of a class. */
    if (entry->hides_wait && stack->activity == J9T_ACTIVITY_RUNNING) {
        thread->state = J9T_STATE_WAITING;
        if (!thread->waits_for.kind)
            thread->waits_for = (struct j9t_lock){.kind = J9T_LOCK_CLASS_INITIALIZATION, .label = "a class"};
    }
    if (entry->waits_inside_vm && (!stack->frames.count || stack->activity == J9T_ACTIVITY_IDLE))
        thread->state = J9T_STATE_WAITING;
    /* Without exclusive VM access, the thread may have moved on since the LOCKS section. */
    if (thread->state == J9T_STATE_RUNNABLE)
        clear_wait(thread);
}

static void close_thread(struct javacore *javacore)
{
    struct javacore_threads *threads = get_javacore_threads(javacore);
    struct javacore_thread *entry = threads->open_thread;
    if (!entry)
        return;
    struct j9t_java_thread *thread = &entry->thread;
    assign_stacks(javacore, &threads->stacks, thread);
    refine_state(entry);
    struct record *record = javacore->record;
    /* An excerpt with one thread shows the failing one. */
    if (threads->is_current_thread || (threads->entry_count == 1 && !threads->has_thread_list))
        threads->failing_thread = copy_stacks(&threads->stacks, thread, javacore->arena);
    if (thread->is_dumping && !threads->is_current_thread && record->failing_threads.count < MAX_FAILING_THREAD_COUNT &&
        record->incident.failure.kind != J9T_FAILURE_NONE)
        PUSH(javacore->arena, record->failing_threads, copy_stacks(&threads->stacks, thread, javacore->arena));
    thread->is_dumping |= threads->is_current_thread;
    threads->has_current_thread |= threads->is_current_thread;
    threads->open_thread = nullptr;
    stack_builder_clear(&threads->stacks);
}

static void list_thread(struct javacore *javacore, struct javacore_thread *entry)
{
    if (!entry->is_listed)
        PUSH(javacore->arena, get_javacore_threads(javacore)->dump->threads, &entry->thread);
    entry->is_listed = true;
}

/* `entry` is nullptr for a thread that has no J9VMThread. */
static struct javacore_thread *open_thread(struct javacore *javacore, struct javacore_thread *entry)
{
    struct javacore_threads *threads = get_javacore_threads(javacore);
    close_thread(javacore);
    entry = entry ?: ARENA_NEW(javacore->arena, struct javacore_thread, 1);
    entry->thread.is_stack_complete = true;
    threads->open_thread = entry;
    threads->is_current_thread = threads->expects_current_thread;
    threads->expects_current_thread = false;
    threads->entry_count++;
    return entry;
}

/* An excerpt may start in the middle of a thread. */
static struct javacore_thread *get_open_thread(struct javacore *javacore)
{
    return get_javacore_threads(javacore)->open_thread ?: open_thread(javacore, nullptr);
}

static void start_current_thread(struct javacore *javacore, const char *)
{
    close_thread(javacore);
    get_javacore_threads(javacore)->expects_current_thread = true;
}

static void start_thread_list(struct javacore *javacore, const char *)
{
    close_thread(javacore);
    get_javacore_threads(javacore)->expects_current_thread = false;
    get_javacore_threads(javacore)->has_thread_list = true;
}

static void end_thread_list(struct javacore *javacore, const char *)
{
    struct javacore_threads *threads = javacore->state.threads;
    if (!threads)
        return;
    close_thread(javacore);
    threads->has_thread_list_end = threads->has_thread_list;
}

static void start_unmounted_threads(struct javacore *javacore, const char *text)
{
    get_javacore_threads(javacore)->has_unmounted_threads = true;
    end_thread_list(javacore, text);
}

static void parse_preparation(struct javacore *javacore, const char *text)
{
    get_javacore_threads(javacore)->lacks_exclusive_access = !string_contains(text, "exclusive_vm_access");
}

static void parse_thread_header(struct javacore *javacore, const char *text)
{
    struct javacore_thread *entry = open_thread(javacore, parse_thread_reference(javacore, text));
    struct j9t_java_thread *thread = &entry->thread;
    const char *rest;
    thread->name = parse_thread_name(javacore->arena, text, &rest);
    if (!thread->name)
        return;
    list_thread(javacore, entry);
    thread->object = parse_labeled_number(rest, "java/lang/Thread:", 16);
    thread->object.known = thread->object.value != 0;
    thread->state = parse_state(rest, " state:");
}

static void parse_java_id(struct javacore *javacore, const char *text)
{
    get_open_thread(javacore)->thread.java_id = parse_labeled_number(text, "getId:", 16);
}

static void parse_native_state(struct javacore *javacore, const char *text)
{
    struct javacore_thread *entry = get_open_thread(javacore);
    struct j9t_java_thread *thread = &entry->thread;
    thread->tid = parse_labeled_number(text, "native thread ID:", 16);
    thread->tid.known = thread->tid.value && strchr(text, ',');
    const enum j9t_java_state vm_state = parse_state(text, " vmstate:");
    const uint64_t flags = parse_labeled_number(text, "vm thread flags:", 16).value;
    entry->has_vm_state = vm_state != J9T_STATE_UNKNOWN;
    thread->state = thread->state ?: vm_state;
    thread->is_timed = flags & PUBLIC_FLAG_TIMED;
    if (thread->state == J9T_STATE_WAITING && (flags & PUBLIC_FLAG_SLEEPING))
        thread->state = J9T_STATE_SLEEPING;
    entry->hides_wait =
        thread->state == J9T_STATE_RUNNABLE && vm_state == J9T_STATE_WAITING && (flags & PUBLIC_FLAG_WAITING);
    /* Java calls the JVM's own threads runnable while they wait on its monitors. A halted thread has no such flag. */
    if (thread->state == J9T_STATE_RUNNABLE && vm_state == J9T_STATE_WAITING && (flags & PUBLIC_FLAG_NOT_COUNTED))
        entry->waits_inside_vm = true;
    if (get_javacore_threads(javacore)->lacks_exclusive_access)
        decode_exclusive_access_flags(flags, thread);
}

/* CPU usage total: 2.626961263 secs */
static void parse_cpu_time(struct javacore *javacore, const char *text)
{
    const char *total = strstr(text, "total:");
    const char *fraction = total ? strchr(total, '.') : nullptr;
    if (fraction && strspn(fraction + 1, "0123456789") == 9)
        get_open_thread(javacore)->thread.cpu_time_ns = J9T_KNOWN(
            parse_labeled_number(total, ":", 10).value * NS_PER_SECOND + parse_labeled_number(fraction, ".", 10).value);
}

static void parse_allocation(struct javacore *javacore, const char *text)
{
    get_open_thread(javacore)->thread.allocated_bytes = parse_labeled_number(text, "=", 10);
}

static void parse_lock_owner(struct javacore *javacore, struct javacore_thread *entry, const char *text)
{
    struct j9t_java_thread *thread = &entry->thread;
    const char *rest;
    if (starts_with(text, "<unowned> Initializing thread: ")) {
        thread->waits_for.kind = J9T_LOCK_CLASS_INITIALIZATION;
        thread->owner_name = parse_thread_name(javacore->arena, skip_label(text), &rest);
        return;
    }
    if (thread->waits_for.kind == J9T_LOCK_NOTIFICATION)
        return;
    struct javacore_thread *owner = parse_thread_reference(javacore, text);
    if (owner && (owner != entry || thread->waits_for.kind == J9T_LOCK_SYNCHRONIZER)) {
        set_lock_owner(thread, &owner->thread);
        add_held_lock(javacore, &owner->thread, thread->waits_for);
    } else if (string_contains(text, "(J9VMThread:<null>")) {
        thread->owner_name = parse_thread_name(javacore->arena, text, &rest);
        thread->owner_state = J9T_OWNER_STATE_DETACHED;
        entry->owner_object = parse_labeled_number(rest, "java/lang/Thread:", 16).value;
    }
}

/* Blocked on: demo/Inventory@0xFFF45F38 Owned by: "refresh" (J9VMThread:0x12B00, java/lang/Thread:0xFFF71CD8) */
static void parse_blocker(struct javacore *javacore, const char *text)
{
    struct javacore_thread *entry = get_open_thread(javacore);
    struct j9t_java_thread *thread = &entry->thread;
    enum j9t_lock_kind kind = J9T_LOCK_MONITOR;
    if (!starts_with(text, "Blocked"))
        kind = starts_with(text, "Parked") ? J9T_LOCK_SYNCHRONIZER : J9T_LOCK_NOTIFICATION;
    const struct j9t_lock lock = parse_lock_object(javacore->arena, skip_label(text), kind);
    /* Only the LOCKS section tells that a monitor's owner has terminated or is unmounted. */
    if (lock.address != thread->waits_for.address || lock.kind != thread->waits_for.kind ||
        thread->owner_state == J9T_OWNER_STATE_UNKNOWN) {
        clear_wait(thread);
        thread->waits_for = lock;
        if (lock.kind)
            parse_lock_owner(javacore, entry, skip_label(skip_label(text)));
    }
}

static void parse_java_frame(struct javacore *javacore, const char *text)
{
    struct javacore_thread *entry = get_open_thread(javacore);
    entry->thread.is_stack_complete &= add_java_frame_line(javacore, &get_javacore_threads(javacore)->stacks, text);
}

static void parse_native_frame(struct javacore *javacore, const char *text)
{
    get_open_thread(javacore);
    add_native_frame_line(javacore, &get_javacore_threads(javacore)->stacks, text);
}

/* (entered lock: demo/Inventory@0x00000000FFF45F38, entry count: 1) */
static void parse_entered_lock(struct javacore *javacore, const char *text)
{
    struct j9t_java_thread *thread = &get_open_thread(javacore)->thread;
    struct j9t_lock lock = parse_lock_object(javacore->arena, skip_label(text), J9T_LOCK_MONITOR);
    lock.entry_count = parse_labeled_number(text, "entry count:", 10);
    /* Object.wait has released it. */
    if (lock.address != thread->waits_for.address || thread->waits_for.kind == J9T_LOCK_SYNCHRONIZER)
        add_held_lock(javacore, thread, lock);
}

static void parse_stack_error(struct javacore *javacore, const char *text)
{
    struct javacore_threads *threads = get_javacore_threads(javacore);
    threads->has_walk_error |= starts_with(text, "Unable to walk threads");
    threads->stacks.has_walk_fault |= starts_with(text, "Unable to walk in-flight data");
    if (threads->open_thread && (string_contains(text, "call stack") || string_contains(text, "truncated")))
        threads->open_thread->thread.is_stack_complete = false;
}

/* A J9VMThread is listed under the name of the virtual thread that is mounted on it. */
static void parse_thread_type(struct javacore *javacore, const char *text)
{
    struct javacore_thread *entry = get_open_thread(javacore);
    entry->thread.is_virtual = starts_with(text, "Type: Virtual");
    if (!starts_with(text, "Type: Carrier"))
        return;
    entry->thread.state = J9T_STATE_CARRYING;
    entry->thread.address = parse_labeled_number(text, "J9VMThread:", 16);
    struct javacore_thread *mounted =
        map_find_pointer(&get_javacore_threads(javacore)->by_address, entry->thread.address.value);
    if (mounted) {
        mounted->thread.carrier = entry->thread.name;
        entry->thread.tid = mounted->thread.tid;
    }
}

static bool has_virtual_threads(const struct j9t_thread_dump *dump)
{
    FOR_EACH(thread, dump->threads)
        if ((*thread)->is_virtual || starts_with((*thread)->name, "VirtualThread-") ||
            ends_with((*thread)->name, "Read-Poller") || string_equals((*thread)->name, "MasterPoller"))
            return true;
    return false;
}

/* Finds the owners that the javacore identifies only by their name or by their Thread object. */
static void resolve_owners(const struct javacore_threads *threads, struct j9t_number java_version)
{
    SCOPED(map_deinit) struct map by_object = {};
    SCOPED(string_map_deinit) struct string_map by_name = {};
    const j9t_java_threads *all = &threads->dump->threads;
    for (size_t i = 0; i < all->count; i++) {
        map_put_pointer(&by_object, all->items[i]->object.value, all->items[i]);
        uint64_t *position = string_map_slot(&by_name, all->items[i]->name);
        *position = *position ? UINT64_MAX : i + 1;
    }
    const bool lists_all_owners = threads->has_unmounted_threads ||
                                  (java_version.known && java_version.value < FIRST_VERSION_WITH_VIRTUAL_THREADS);
    const bool may_be_unmounted =
        !lists_all_owners && (has_virtual_threads(threads->dump) || !threads->dump->has_all_threads);
    FOR_EACH(item, *all) {
        struct j9t_java_thread *thread = *item;
        const uint64_t owner_object = ((const struct javacore_thread *)thread)->owner_object;
        if (thread->owner && !((const struct javacore_thread *)thread->owner)->is_listed) {
            thread->owner = nullptr;
            thread->owner_state = J9T_OWNER_STATE_UNKNOWN;
        } else if (thread->owner_state == J9T_OWNER_STATE_DETACHED) {
            struct j9t_java_thread *owner = owner_object ? map_find_pointer(&by_object, owner_object) : nullptr;
            if (owner)
                set_lock_owner(thread, owner);
            else if (lists_all_owners || (!may_be_unmounted && !string_equals(thread->owner_name, "")))
                thread->owner_state = J9T_OWNER_STATE_TERMINATED;
        } else if (thread->waits_for.kind == J9T_LOCK_CLASS_INITIALIZATION && thread->owner_name) {
            const uint64_t *position = string_map_find(&by_name, thread->owner_name);
            if (position && *position <= all->count && all->items[*position - 1] != thread)
                set_lock_owner(thread, all->items[*position - 1]);
        }
    }
}

static void finish_dump(struct javacore *javacore, struct javacore_threads *threads)
{
    const struct javacore_state *state = &javacore->state;
    struct j9t_incident *incident = &javacore->record->incident;
    struct j9t_thread_dump *dump = threads->dump;
    dump->has_all_threads = dump->has_all_stacks = threads->has_thread_list_end && !threads->has_walk_error;
    FOR_EACH(entry, threads->mentioned) {
        if (!(*entry)->is_listed && (!dump->has_all_threads || (*entry)->thread.is_in_reported_cycle)) {
            assign_stacks(javacore, &threads->stacks, &(*entry)->thread);
            list_thread(javacore, *entry);
        }
    }
    if (!dump->threads.count)
        return;
    dump->source_kind = J9T_SOURCE_JAVACORE;
    dump->time_ms = state->utc_ms;
    dump->local_time_ms = state->local_ms;
    dump->monotonic_ns = state->monotonic_ns;
    if (state->monotonic_ns.known && state->start_monotonic_ns.known)
        dump->uptime_ms = J9T_KNOWN((state->monotonic_ns.value - state->start_monotonic_ns.value) / 1'000'000);
    resolve_owners(threads, incident->vm.java_version);
    finish_thread_dump(dump, javacore->arena);
    PUSH(javacore->arena, incident->thread_dumps, dump);
    copy_deadlocks(dump, incident, javacore->arena);
}

static void finish_failing_threads(struct javacore *javacore, const struct javacore_threads *threads)
{
    struct record *record = javacore->record;
    struct j9t_failure *failure = &record->incident.failure;
    struct recorded_thread thread = {};
    if (threads->has_current_thread || threads->entry_count == 1)
        thread = threads->failing_thread;
    else if (record->failing_threads.count == 1)
        thread = record->failing_threads.items[0];
    failure->thread = thread.thread;
    failure->java_stack = thread.java_stack;
    failure->java_stack_is_stale = thread.java_stack_is_stale;
    failure->native_stack = thread.native_stack;
    failure->assertion.thread = failure->assertion.file ? thread.thread.name : nullptr;
    finish_native_stack(javacore->arena, &failure->native_stack, failure);
    apply_crash_symbol(javacore->arena, &javacore->state.values, failure);
    FOR_EACH(other, record->failing_threads)
        finish_native_stack(javacore->arena, &other->native_stack, &(struct j9t_failure){.kind = failure->kind});
}

static void finish_threads(struct javacore *javacore)
{
    struct javacore_threads *threads = get_javacore_threads(javacore);
    if (threads->open_thread && !javacore->state.has_end)
        threads->open_thread->thread.is_stack_complete = false;
    close_thread(javacore);
    finish_failing_threads(javacore, threads);
    finish_dump(javacore, threads);
    map_deinit(&threads->by_address);
    map_deinit(&threads->held_locks);
    stack_builder_deinit(&threads->stacks);
}

static const struct javacore_tag tags[] = {
    {"1TIPREPSTATE", parse_preparation},    {"1XMCURTHDINFO", start_current_thread},
    {"1XMTHDINFO", start_thread_list},      {"1XMVTHDINFO", start_unmounted_threads},
    {"1XMTHDSUMMARY", end_thread_list},     {"3XMTHREADINFO", parse_thread_header},
    {"3XMVTHDINFO", parse_thread_header},   {"3XMJAVALTHREAD", parse_java_id},
    {"3XMTHREADINFO1", parse_native_state}, {"3XMTHREADINFO4", parse_thread_type},
    {"3XMVTHDINFO1", parse_thread_type},    {"3XMCPUTIME", parse_cpu_time},
    {"3XMTHREADBLOCK", parse_blocker},      {"3XMHEAPALLOC", parse_allocation},
    {"4XESTACKTRACE", parse_java_frame},    {"5XESTACKTRACE", parse_entered_lock},
    {"4XENATIVESTACK", parse_native_frame}, {"4XESTACKERR", parse_stack_error},
    {"1INTERNAL", parse_stack_error},       {},
};

const struct javacore_part javacore_threads_part = {tags, end_thread_list, finish_threads};
