/* !monitors and deadlock. */
#include "shell/monitors.h"

#include "extract/threads.h"
#include "shell/command.h"
#include "shell/stacks.h"
#include "shell/table.h"
#include "vm/monitors.h"
#include "vm/objects.h"
#include "vm/system_monitors.h"

enum { OWNED = 1, BLOCKED = 2, WAITED_ON = 4, ACTIVE = 7, IDLE = 8 };

/* Each list is of J9Threads. */
struct monitor_view {
    uint64_t record; /* the J9ObjectMonitor, or 0 */
    address_list blocked, waiting;
};

/* Objects in the monitor tables, and those that threads hold or wait for, with a view of each. */
struct object_monitors {
    address_list objects;
    struct map views;
};

static void object_monitors_deinit(struct object_monitors *monitors)
{
    map_deinit(&monitors->views);
}

static struct monitor_view *view_of(struct shell *shell, struct object_monitors *monitors, uint64_t object)
{
    if (!map_find(&monitors->views, object)) {
        map_put_pointer(&monitors->views, object, ARENA_NEW(shell->arena, struct monitor_view, 1));
        PUSH(shell->arena, monitors->objects, object);
    }
    return map_find_pointer(&monitors->views, object);
}

static address_list monitors_held_by(struct shell *shell, const struct vm_thread *thread)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const struct java_stack stack = stack_of_thread(shell, thread, &arena);
    return held_monitors(shell->vm, thread, &stack, shell->arena);
}

static struct object_monitors find_object_monitors(struct shell *shell)
{
    struct vm *vm = shell->vm;
    struct object_monitors monitors = {0};
    const address_list records = vm_object_monitors(vm, shell->arena);
    FOR_EACH(record, records) {
        struct reader reader = reader_of(vm->core);
        const uint64_t object =
            GET(vm, &reader, GET(vm, &reader, *record, J9ObjectMonitor, monitor), J9ThreadMonitor, userData);
        if (object)
            view_of(shell, &monitors, object)->record = *record;
    }
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads) {
        const struct thread_wait wait = read_thread_wait(vm, thread);
        const address_list held = monitors_held_by(shell, thread);
        FOR_EACH(object, held)
            view_of(shell, &monitors, *object);
        if (wait.kind == J9T_LOCK_NONE || thread->state == THREAD_PARKED)
            continue;
        struct monitor_view *view = view_of(shell, &monitors, wait.object);
        address_list *queue = wait.kind == J9T_LOCK_MONITOR ? &view->blocked : &view->waiting;
        PUSH(shell->arena, *queue, thread->os_thread);
    }
    return monitors;
}

static const char *thread_label(struct shell *shell, uint64_t os_thread)
{
    const struct vm_thread *thread = thread_of_os_thread(shell->vm, os_thread);
    return thread ? TEXT(shell, "!j9vmthread " HEX "\t\"%s\"", thread->address, thread->name ?: "")
                  : TEXT(shell, "!j9thread " HEX "\t[osthread]", os_thread);
}

static void print_users(struct shell *shell, uint64_t owner, const address_list *blocked, const address_list *waiting)
{
    if (owner)
        shell_print_line(shell, "\tOwner:\t%s", thread_label(shell, owner));
    if (blocked->count)
        shell_print_line(shell, "\tBlocking (Enter Waiter):");
    FOR_EACH(thread, *blocked)
        shell_print_line(shell, "\t\t%s", thread_label(shell, *thread));
    if (waiting->count)
        shell_print_line(shell, "\tWaiting (Notify Waiter):");
    FOR_EACH(thread, *waiting)
        shell_print_line(shell, "\t\t%s", thread_label(shell, *thread));
}

static bool is_selected(unsigned filter, bool is_owned, const address_list *blocked, const address_list *waiting)
{
    return filter &
           (IDLE | (is_owned ? OWNED : 0U) | (blocked->count ? BLOCKED : 0U) | (waiting->count ? WAITED_ON : 0U));
}

static bool print_object_monitor(struct shell *shell, struct object_monitors *monitors, uint64_t object,
                                 unsigned filter, const char *indent)
{
    const struct monitor_view *view = view_of(shell, monitors, object);
    const struct object_lock lock = read_object_lock(shell->vm, object);
    struct reader reader = reader_of(shell->vm->core);
    if (!is_selected(view->record ? filter : filter & ACTIVE, lock.owner, &view->blocked, &view->waiting))
        return false;
    shell_print_line(shell, "%sObject monitor for !j9object " HEX, indent, object);
    shell_print_line(shell, "\t%s",
                     lock.form == LOCK_INFLATED ? "Inflated"
                     : view->blocked.count      ? "Contended Flatlocked"
                     : lock.owner               ? "Flatlocked"
                                                : "Deflated");
    if (view->record)
        shell_print_line(shell, "\t!j9objectmonitor " HEX "   !j9threadmonitor " HEX, view->record,
                         GET(shell->vm, &reader, view->record, J9ObjectMonitor, monitor));
    print_users(shell, lock.owner ? lock.owner->os_thread : 0, &view->blocked, &view->waiting);
    end_line(shell);
    return true;
}

static bool list_object_monitors(struct shell *shell, unsigned filter)
{
    SCOPED(object_monitors_deinit) struct object_monitors monitors = find_object_monitors(shell);
    FOR_EACH(object, monitors.objects)
        print_object_monitor(shell, &monitors, *object, filter, "");
    return true;
}

static bool list_system_monitors(struct shell *shell, unsigned filter)
{
    struct reader reader = reader_of(shell->vm->core);
    const system_monitors monitors = read_system_monitors(shell->vm, &reader, shell->arena);
    FOR_EACH(monitor, monitors) {
        if (!is_selected(filter, monitor->owner, &monitor->blocked, &monitor->waiting))
            continue;
        shell_print_line(shell, "!j9threadmonitor " HEX "\t\"%s\"", monitor->address,
                         monitor->name ?: "<name not in the dump>");
        print_users(shell, monitor->owner, &monitor->blocked, &monitor->waiting);
    }
    return check_read(shell, &reader);
}

static bool show_object(struct shell *shell, uint64_t object)
{
    if (!object_class(shell->vm, object))
        return refuse_address(shell, object, "object");
    SCOPED(object_monitors_deinit) struct object_monitors monitors = find_object_monitors(shell);
    if (!print_object_monitor(shell, &monitors, object, ACTIVE | IDLE, ""))
        shell_print_line(shell, "No corresponding monitor was found for " WIDE, object);
    return true;
}

static void print_thread_monitors(struct shell *shell, struct object_monitors *monitors, const struct vm_thread *thread,
                                  bool even_if_idle)
{
    const struct thread_wait wait = read_thread_wait(shell->vm, thread);
    const address_list held = monitors_held_by(shell, thread);
    if (!held.count && wait.kind == J9T_LOCK_NONE && !even_if_idle)
        return;
    shell_print_line(shell, "!j9vmthread 0x%08" PRIx64 "\t!j9thread " HEX "\t// \"%s\"", thread->address,
                     thread->os_thread, thread->name ?: "");
    FOR_EACH(object, held) {
        shell_print_line(shell, "Owns Object Monitor:");
        print_object_monitor(shell, monitors, *object, ACTIVE, "\t");
    }
    if (wait.kind != J9T_LOCK_NONE && thread->state == THREAD_PARKED) {
        shell_print_line(shell, "Parked on !j9object " HEX " // %s", wait.object, format_wait_target(shell->vm, &wait));
        print_users(shell, wait.owner ? wait.owner->os_thread : 0, &(address_list){0}, &(address_list){0});
        end_line(shell);
    } else if (wait.kind != J9T_LOCK_NONE) {
        shell_print_line(shell,
                         wait.kind == J9T_LOCK_MONITOR ? "Blocking on (Enter Waiter):" : "Waiting on (Notify Waiter):");
        print_object_monitor(shell, monitors, wait.object, ACTIVE, "\t");
    }
}

bool print_monitors_by_thread(struct shell *shell)
{
    SCOPED(object_monitors_deinit) struct object_monitors monitors = find_object_monitors(shell);
    const struct thread_list *list = vm_threads(shell->vm);
    FOR_EACH(thread, list->threads)
        print_thread_monitors(shell, &monitors, thread, false);
    return true;
}

static bool show_thread(struct shell *shell, uint64_t address)
{
    struct vm *vm = shell->vm;
    const struct vm_thread *thread = thread_at(vm, address) ?: thread_of_os_thread(vm, address) ?: thread_of_object(vm, address);
    if (!thread || !address)
        return refuse_address(shell, address, "thread");
    SCOPED(object_monitors_deinit) struct object_monitors monitors = find_object_monitors(shell);
    print_thread_monitors(shell, &monitors, thread, true);
    return true;
}

/* 0 if the word is none. */
static unsigned filter_at(const struct shell *shell, size_t index)
{
    static const struct {
        const char *name;
        unsigned filter;
    } filters[] = {
        {"owned", OWNED}, {"blocked", BLOCKED}, {"waiting", WAITED_ON}, {"active", ACTIVE}, {"all", ACTIVE | IDLE}};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (word_is(shell, index, filters[i].name))
            return filters[i].filter;
    return word_at(shell, index) ? 0 : ACTIVE;
}

bool run_monitors(struct shell *shell)
{
    uint64_t address;
    if (filter_at(shell, 0))
        return list_object_monitors(shell, filter_at(shell, 0)) && list_system_monitors(shell, filter_at(shell, 0));
    if (word_is(shell, 0, "deadlock"))
        return run_deadlock(shell);
    if (word_is(shell, 0, "system") && filter_at(shell, 1))
        return list_system_monitors(shell, filter_at(shell, 1));
    if (word_is(shell, 0, "objects") && filter_at(shell, 1))
        return list_object_monitors(shell, filter_at(shell, 1));
    if (word_is(shell, 0, "object") && word_at(shell, 1))
        return address_word(shell, 1, &address) && show_object(shell, address);
    if ((word_is(shell, 0, "thread") || word_is(shell, 0, "j9thread") || word_is(shell, 0, "j9vmthread")) &&
        word_at(shell, 1))
        return address_word(shell, 1, &address) && show_thread(shell, address);
    return SHELL_FAIL(shell, "usage: !monitors object ADDRESS | thread ADDRESS | deadlock | [objects|system] "
                             "[owned|blocked|waiting|active|all]");
}

/* What the thread owns is what the one before it in the cycle waits for. */
static void print_link(struct shell *shell, const j9t_java_threads *cycle, size_t index)
{
    const struct j9t_java_thread *thread = cycle->items[index % cycle->count];
    const struct j9t_lock *lock = &cycle->items[(index + cycle->count - 1) % cycle->count]->waits_for;
    const char *owned =
        lock->kind == J9T_LOCK_CLASS_INITIALIZATION
            ? TEXT(shell, "initializes %s", lock->label)
            : TEXT(shell, "owns %s%s object : " HEX, lock->kind == J9T_LOCK_MONITOR ? "monitor for " : "",
                   lock->class_name ?: "an unknown", lock->address);
    shell_print_line(shell, "\t  thread: %s id: %" PRIu64 " (%s) %s", thread->name ?: "", thread->tid.value, owned,
                     index < cycle->count ? "waiting for =>" : "");
}

bool run_deadlock(struct shell *shell)
{
    const struct j9t_thread_dump *dump = extract_thread_dump(shell->dump, THREAD_DETAIL_UNMOUNTED);
    shell_print_line(shell, "\n  deadlocks for runtime \n");
    FOR_EACH(cycle, dump->deadlocks) {
        shell_print_line(shell, "    deadlock loop:");
        for (size_t i = 0; i <= cycle->count; i++)
            print_link(shell, cycle, i);
        end_line(shell);
    }
    if (!vm_threads(shell->vm)->is_complete)
        return SHELL_FAIL(shell, "the list of threads is incomplete, so a deadlock may be hidden");
    if (!dump->deadlocks.count)
        shell_print_line(shell, "\t no deadlocks detected");
    return true;
}
