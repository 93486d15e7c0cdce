/* The LOCKS section. Before Java 7, and in excerpts, it is all that says who waits for whom. */
#include "logs/javacore_parts.h"

#include "logs/javacore_threads.h"
#include "model/thread_dump.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

struct javacore_threads *get_javacore_threads(struct javacore *javacore)
{
    if (!javacore->state.threads) {
        javacore->state.threads = ARENA_NEW(javacore->arena, struct javacore_threads, 1);
        javacore->state.threads->dump = ARENA_NEW(javacore->arena, struct j9t_thread_dump, 1);
    }
    return javacore->state.threads;
}

const char *parse_thread_name(struct arena *arena, const char *text, const char **rest_ret)
{
    *rest_ret = text;
    if (*text != '"')
        return nullptr;
    /* A name may contain quotes, and what follows it has none. One that contains a line break has no closing quote. */
    const char *end = strrchr(text + 1, '"') ?: strchr(text, '\0');
    *rest_ret = end;
    return arena_strndup(arena, text + 1, (size_t)(end - text - 1));
}

/* The address follows "J9VMThread:" from Java 7 on, and "TID:" or only a bracket before that. */
static struct j9t_number parse_thread_address(const char *text)
{
    static const char *const labels[] = {"\" J9VMThread:", "\" (J9VMThread:", "\" TID:", "\" (TID:", "\" (0x"};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (starts_with(text, labels[i]))
            return parse_labeled_number(text, labels[i], 16);
    return (struct j9t_number){};
}

struct javacore_thread *parse_thread_reference(struct javacore *javacore, const char *text)
{
    const struct j9t_number address = *text == '"' ? parse_thread_address(strrchr(text, '"')) : (struct j9t_number){};
    if (!address.value)
        return nullptr;
    struct javacore_threads *threads = get_javacore_threads(javacore);
    struct javacore_thread *entry = map_find_pointer(&threads->by_address, address.value);
    if (!entry) {
        const char *rest;
        entry = *PUSH(javacore->arena, threads->mentioned, ARENA_NEW(javacore->arena, struct javacore_thread, 1));
        entry->thread =
            (struct j9t_java_thread){.name = parse_thread_name(javacore->arena, text, &rest), .address = address};
        map_put_pointer(&threads->by_address, address.value, entry);
    }
    return entry;
}

struct j9t_lock parse_lock_object(struct arena *arena, const char *text, enum j9t_lock_kind kind)
{
    const size_t name_length = strcspn(text, "@ ");
    const struct j9t_number address =
        text[name_length] == '@' ? parse_labeled_number(text, "@", 16) : (struct j9t_number){};
    if (!address.value)
        return (struct j9t_lock){};
    const char *class_name = arena_strndup(arena, text, name_length);
    return (struct j9t_lock){.kind = kind,
                             .label = arena_printf(arena, "%s@0x%" PRIx64, class_name, address.value),
                             .class_name = class_name,
                             .address = address.value};
}

void add_held_lock(struct javacore *javacore, struct j9t_java_thread *thread, struct j9t_lock lock)
{
    if (lock.kind != J9T_LOCK_NONE && map_add(&get_javacore_threads(javacore)->held_locks, lock.address + lock.kind))
        PUSH(javacore->arena, thread->holds, lock);
}

/* java/lang/Object@0xFFF45F38: Flat locked by "billing" (J9VMThread:0x12B00), entry count 1 */
static void parse_object_monitor(struct javacore *javacore, const char *text)
{
    struct javacore_threads *threads = get_javacore_threads(javacore);
    const char *owner = strchrnul(text, '"');
    threads->monitor = parse_lock_object(javacore->arena, text, J9T_LOCK_MONITOR);
    threads->monitor_owner = nullptr;
    threads->monitor_owner_state = J9T_OWNER_STATE_UNKNOWN;
    if (starts_with(owner, "\"<dead thread>"))
        threads->monitor_owner_state = J9T_OWNER_STATE_TERMINATED;
    else if (starts_with(owner, "\"<detached virtual thread>"))
        threads->monitor_owner_state = J9T_OWNER_STATE_LIVE;
    else
        threads->monitor_owner = parse_thread_reference(javacore, owner);
    if (threads->monitor_owner) {
        struct j9t_lock held = threads->monitor;
        held.entry_count = parse_labeled_number(strrchr(text, '"'), "entry count", 10);
        add_held_lock(javacore, &threads->monitor_owner->thread, held);
    }
}

static void end_object_monitors(struct javacore *javacore, const char *)
{
    get_javacore_threads(javacore)->monitor = (struct j9t_lock){};
}

static struct j9t_java_thread *parse_monitor_waiter(struct javacore *javacore, const char *text)
{
    const struct javacore_threads *threads = get_javacore_threads(javacore);
    struct javacore_thread *entry = threads->monitor.kind ? parse_thread_reference(javacore, text) : nullptr;
    if (entry)
        entry->thread.waits_for = threads->monitor;
    return entry ? &entry->thread : nullptr;
}

static void parse_entering_thread(struct javacore *javacore, const char *text)
{
    const struct javacore_threads *threads = get_javacore_threads(javacore);
    struct j9t_java_thread *thread = parse_monitor_waiter(javacore, text);
    if (!thread)
        return;
    thread->state = J9T_STATE_BLOCKED;
    thread->owner_state = threads->monitor_owner_state;
    if (threads->monitor_owner && &threads->monitor_owner->thread != thread)
        set_lock_owner(thread, &threads->monitor_owner->thread);
}

static void parse_waiting_thread(struct javacore *javacore, const char *text)
{
    struct j9t_java_thread *thread = parse_monitor_waiter(javacore, text);
    if (!thread)
        return;
    thread->state = J9T_STATE_WAITING;
    thread->waits_for.kind = J9T_LOCK_NOTIFICATION;
}

static void start_deadlock(struct javacore *javacore, const char *)
{
    get_javacore_threads(javacore)->deadlocked_thread = nullptr;
    get_javacore_threads(javacore)->monitor = (struct j9t_lock){};
}

/* A cycle is listed as a thread, its lock, the next thread, and so on to the first thread again. */
static void parse_deadlocked_thread(struct javacore *javacore, const char *text)
{
    struct javacore_threads *threads = get_javacore_threads(javacore);
    struct javacore_thread *waiter = threads->deadlocked_thread;
    struct javacore_thread *owner = parse_thread_reference(javacore, strchrnul(text, '"'));
    if (waiter && owner && threads->monitor.kind) {
        waiter->thread.waits_for = threads->monitor;
        waiter->thread.state = threads->monitor.kind == J9T_LOCK_MONITOR ? J9T_STATE_BLOCKED : J9T_STATE_PARKED;
        waiter->thread.is_in_reported_cycle = true;
        set_lock_owner(&waiter->thread, &owner->thread);
        add_held_lock(javacore, &owner->thread, threads->monitor);
    }
    threads->deadlocked_thread = owner;
    threads->monitor = (struct j9t_lock){};
}

static void parse_deadlock_monitor(struct javacore *javacore, const char *)
{
    get_javacore_threads(javacore)->monitor = (struct j9t_lock){.kind = J9T_LOCK_MONITOR, .label = "a monitor"};
}

/* Without a monitor before it, the object is a java.util.concurrent lock. */
static void parse_deadlock_object(struct javacore *javacore, const char *text)
{
    struct j9t_lock *monitor = &get_javacore_threads(javacore)->monitor;
    const struct j9t_lock lock = parse_lock_object(javacore->arena, text, monitor->kind ?: J9T_LOCK_SYNCHRONIZER);
    if (lock.kind)
        *monitor = lock;
}

static void parse_deadlock_system_monitor(struct javacore *javacore, const char *text)
{
    const char *end = strstr(text, " (0x") ?: strchr(text, '\0');
    get_javacore_threads(javacore)->monitor = (struct j9t_lock){
        .kind = J9T_LOCK_MONITOR, .label = arena_strndup(javacore->arena, text, (size_t)(end - text))};
}

static const struct javacore_tag tags[] = {
    {"3LKMONOBJECT", parse_object_monitor},
    {"3LKWAITER", parse_entering_thread},
    {"3LKWAITNOTIFY", parse_waiting_thread},
    {"1LKREGMONDUMP", end_object_monitors},
    {"1LKDEADLOCK", start_deadlock},
    {"2LKDEADLOCKTHR", parse_deadlocked_thread},
    {"4LKDEADLOCKMON", parse_deadlock_monitor},
    {"4LKDEADLOCKOBJ", parse_deadlock_object},
    {"4LKDEADLOCKREG", parse_deadlock_system_monitor},
    {},
};

const struct javacore_part javacore_locks_part = {.tags = tags};
