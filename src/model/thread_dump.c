#include "model/thread_dump.h"

#include "model/thread_blocking.h"
#include "model/thread_json.h"
#include "util/map.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

static const struct j9t_thread_stack empty_stack = {};

struct j9t_java_thread *add_java_thread(struct j9t_thread_dump *dump, struct arena *arena)
{
    struct j9t_java_thread *thread = ARENA_NEW(arena, struct j9t_java_thread, 1);
    thread->stack = &empty_stack;
    return *PUSH(arena, dump->threads, thread);
}

void set_lock_owner(struct j9t_java_thread *waiter, struct j9t_java_thread *owner)
{
    waiter->owner = owner;
    waiter->owner_name = owner->name;
    waiter->owner_state = J9T_OWNER_STATE_LIVE;
}

void decode_exclusive_access_flags(uint64_t public_flags, struct j9t_java_thread *thread)
{
    const bool owes_response =
        (public_flags & (PUBLIC_FLAG_VM_ACCESS | PUBLIC_FLAG_NOT_COUNTED)) == PUBLIC_FLAG_VM_ACCESS &&
        thread->in_native != J9T_YES;
    thread->delays_exclusive_access =
        (public_flags & PUBLIC_FLAG_HALT_REQUESTED) && (owes_response || (public_flags & PUBLIC_FLAG_CRITICAL_ACCESS));
    thread->is_in_critical_region = public_flags & (PUBLIC_FLAG_CRITICAL_REGION | PUBLIC_FLAG_CRITICAL_ACCESS);
}

/* Returns the length of the number at `cursor`: decimal digits, or a whole word of hex digits such as a hash code. */
static size_t measure_number(const char *name, const char *cursor)
{
    const size_t digit_count = strspn(cursor, "0123456789");
    if (cursor > name && isalnum((unsigned char)cursor[-1]))
        return digit_count;
    const size_t hex_count = strspn(cursor, "0123456789abcdefABCDEF");
    const bool is_hex_word =
        hex_count >= 4 && !isalnum((unsigned char)cursor[hex_count]) && strcspn(cursor, "0123456789") < hex_count;
    return is_hex_word ? hex_count : digit_count;
}

char *generalize_thread_name(const char *name, enum number_scope scope, struct arena *arena)
{
    char *pattern = arena_strdup(arena, name), *end = pattern;
    for (const char *cursor = name; *cursor;) {
        const size_t length = measure_number(name, cursor);
        if (length && (scope == ALL_NUMBERS || !strpbrk(cursor + length, "0123456789"))) {
            *end++ = 'N';
            cursor += length;
        } else {
            end = mempcpy(end, cursor, length ?: 1);
            cursor += length ?: 1;
        }
    }
    *end = '\0';
    return pattern;
}

static int compare_groups(const void *left, const void *right)
{
    const struct j9t_thread_group *first = *(struct j9t_thread_group *const *)left;
    const struct j9t_thread_group *second = *(struct j9t_thread_group *const *)right;
    return compare_u64(second->threads.count, first->threads.count) ?: strcmp(first->name, second->name);
}

static j9t_thread_groups group_by_name(const struct j9t_thread_dump *dump, enum number_scope scope, struct arena *arena)
{
    j9t_thread_groups groups = {};
    SCOPED(string_map_deinit) struct string_map positions = {};
    FOR_EACH(item, dump->threads) {
        struct j9t_java_thread *thread = *item;
        if (!thread->name || thread->is_virtual || (scope == LAST_NUMBER && !thread->stack->is_pool_worker))
            continue;
        const char *pattern = generalize_thread_name(thread->name, scope, arena);
        uint64_t *position = string_map_slot(&positions, pattern);
        if (!*position || !groups.items) {
            (*PUSH(arena, groups, ARENA_NEW(arena, struct j9t_thread_group, 1)))->name = pattern;
            *position = groups.count;
        }
        PUSH(arena, groups.items[*position - 1]->threads, thread);
    }
    SORT(groups, compare_groups);
    return groups;
}

static enum j9t_activity get_thread_activity(const struct j9t_java_thread *thread)
{
    const enum j9t_activity activity = thread->stack->activity;
    if (thread->state == J9T_STATE_BLOCKED || thread->waits_for.kind == J9T_LOCK_CLASS_INITIALIZATION)
        return J9T_ACTIVITY_LOCK;
    if (thread->state == J9T_STATE_CARRYING)
        return J9T_ACTIVITY_IDLE;
    /* A lock of the application's own, built on AbstractQueuedSynchronizer. */
    if (thread->waits_for.kind == J9T_LOCK_SYNCHRONIZER && thread->owner_state != J9T_OWNER_STATE_UNKNOWN)
        return J9T_ACTIVITY_LOCK;
    const bool is_waiting = thread->state == J9T_STATE_PARKED || thread->state == J9T_STATE_WAITING;
    return is_waiting && activity == J9T_ACTIVITY_RUNNING ? J9T_ACTIVITY_WAIT : activity;
}

static bool is_idle(const struct j9t_java_thread *thread)
{
    if (thread->blocked_count)
        return false;
    if (thread->activity == J9T_ACTIVITY_NONE || thread->activity == J9T_ACTIVITY_IDLE)
        return true;
    /* Background threads sleep or wait between their periods of work. */
    const bool has_task = thread->stack->is_pool_worker || thread->stack->is_serving_request;
    return (thread->activity == J9T_ACTIVITY_SLEEP || thread->activity == J9T_ACTIVITY_WAIT) && !has_task &&
           !string_equals(thread->name, "main");
}

void finish_thread_dump(struct j9t_thread_dump *dump, struct arena *arena)
{
    resolve_implicit_waits(dump);
    FOR_EACH(thread, dump->threads)
        (*thread)->activity = get_thread_activity(*thread);
    find_deadlocks(dump, arena);
    find_blocking_chains(dump, arena);
    FOR_EACH(thread, dump->threads)
        (*thread)->is_idle = is_idle(*thread);
    dump->pools = group_by_name(dump, LAST_NUMBER, arena);
    dump->name_patterns = group_by_name(dump, ALL_NUMBERS, arena);
}

void copy_deadlocks(const struct j9t_thread_dump *dump, struct j9t_incident *incident, struct arena *arena)
{
    incident->deadlocks = (typeof(incident->deadlocks)){};
    FOR_EACH(cycle, dump->deadlocks) {
        struct j9t_deadlock *deadlock = PUSH(arena, incident->deadlocks, (struct j9t_deadlock){});
        FOR_EACH(thread, *cycle)
            PUSH(arena, deadlock->steps,
                 (struct j9t_wait){.thread = (*thread)->name,
                                   .lock = (*thread)->waits_for.label,
                                   .how = lock_kind_mapping.names[(*thread)->waits_for.kind]});
    }
}
