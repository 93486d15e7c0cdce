/* !threads, !vthreads and info thread. */
#include "dump/native_stack.h"
#include "gc/thread_objects.h"
#include "shell/command.h"
#include "shell/java_text.h"
#include "shell/monitors.h"
#include "shell/native.h"
#include "shell/stacks.h"
#include "shell/table.h"
#include "vm/monitors.h"
#include "vm/objects.h"
#include "vm/stack_slots.h"

enum { REGISTERS_PER_LINE = 4 };

static const char *thread_row(struct shell *shell, const struct vm_thread *thread)
{
    return TEXT(
        shell, "\t!stack 0x%08" PRIx64 "\t!j9vmthread 0x%08" PRIx64 "\t!j9thread " HEX "\ttid " HEX " (%" PRIu64 ") //",
        thread->address, thread->address, thread->os_thread, thread->tid.value, thread->tid.value);
}

static void print_flags(struct shell *shell, const struct vm_thread *thread)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t public = get_named(shell, &reader, thread->address, "J9VMThread", "publicFlags");
    const uint64_t private = get_named(shell, &reader, thread->address, "J9VMThread", "privateFlags");
    shell_print_line(shell, "    !j9vmthread " HEX " publicFlags=%" PRIx64 " privateFlags=%s inNative=%d // %s",
                     thread->address, public,
                     reader.status == READ_OK ? TEXT(shell, "%" PRIx64, private) : fault_text(shell, &reader),
                     thread->in_native, thread->name ?: "");
}

static bool search_thread(struct shell *shell)
{
    uint64_t tid;
    if (!word_at(shell, 1))
        return SHELL_FAIL(shell, "usage: !threads search TID");
    if (!address_word(shell, 1, &tid))
        return false;
    const struct vm_thread *thread = thread_with_tid(shell->vm, tid);
    if (thread)
        shell_print_line(shell, "%s %s", thread_row(shell, thread), thread->name ?: "");
    return thread || SHELL_FAIL(shell, "no thread of the VM has the id %" PRIu64, tid);
}

bool run_threads(struct shell *shell)
{
    const struct thread_list *list = vm_threads(shell->vm);
    const bool with_slots = word_is(shell, 0, "stackslots"), with_stack = with_slots || word_is(shell, 0, "stack");
    if (shell->words.count && !with_stack && !word_is(shell, 0, "flags") && !word_is(shell, 0, "monitors") &&
        !word_is(shell, 0, "search"))
        return SHELL_FAIL(shell, "!threads takes stack, stackslots, flags, monitors or search TID");
    if (shell->words.count)
        shell_print_line(shell, "Attached Threads List. For more options, run !threads help\n");
    if (word_is(shell, 0, "search"))
        return search_thread(shell);
    if (word_is(shell, 0, "monitors"))
        return print_monitors_by_thread(shell);
    FOR_EACH(thread, list->threads) {
        if (with_stack) {
            shell_print_line(shell, "%s %s\n", thread_row(shell, thread), thread->name ?: "");
            print_thread_stack(shell, thread, with_slots);
            end_line(shell);
        } else if (shell->words.count) {
            print_flags(shell, thread);
        } else {
            shell_print_line(shell, "%s (%s)", thread_row(shell, thread), thread->name ?: "");
        }
    }
    return list->is_complete || SHELL_FAIL(shell, "the list of threads is incomplete");
}

bool run_vthreads(struct shell *shell)
{
    if (!HAS(shell->vm, J9VMThread, currentContinuation)) {
        shell_print_line(shell, "This JVM has no virtual threads: they came with Java 19.");
        return true;
    }
    const struct thread_objects found = find_thread_objects(shell->vm);
    FOR_EACH(thread, found.virtual_threads)
        shell_print_line(shell,
                         "!continuationstack 0x%016" PRIx64 " !j9vmcontinuation 0x%016" PRIx64 " !j9object " WIDE
                         " (Continuation) !j9object " WIDE " (VThread) - %s%s",
                         thread->continuation, thread->continuation, thread->continuation_object, thread->object,
                         thread_object_name(shell->vm, thread->object) ?: "",
                         thread->carrier
                             ? TEXT(shell, " (mounted: its frames are in !stack " HEX ")", thread->carrier->address)
                             : "");
    return true;
}

static void print_native_state(struct shell *shell, const struct registers *registers)
{
    const struct cpu *cpu = shell->vm->core->cpu;
    shell_printf(shell, "   registers:");
    for (size_t i = 0, printed = 0; registers && i < cpu->register_count; i++)
        if (has_register(registers, i))
            shell_printf(shell,
                         printed++ % REGISTERS_PER_LINE ? "   %-6s = 0x%016" PRIx64 : "\n    %-6s = 0x%016" PRIx64,
                         cpu->registers[i].name, registers->value[i]);
    shell_print_line(shell, "\n   native stack frames:");
    const j9t_native_stack stack = registers ? unwind_native_stack(shell->dump, registers) : (j9t_native_stack){0};
    FOR_EACH(frame, stack)
        shell_print_line(shell, "    pc: 0x%016" PRIx64 " %s%s", frame->pc.value, code_location(shell, frame),
                         frame->trust == J9T_TRUST_SCAN ? " (a guess)" : "");
}

static void print_state(struct shell *shell, const struct vm_thread *thread)
{
    static const char *const verbs[] = {[J9T_LOCK_MONITOR] = "waiting to enter",
                                        [J9T_LOCK_NOTIFICATION] = "waiting to be notified on",
                                        [J9T_LOCK_SYNCHRONIZER] = "parked on",
                                        [J9T_LOCK_TASK] = "parked on",
                                        [J9T_LOCK_CLASS_INITIALIZATION] = "waiting for the initialization of"};
    static const char *const reasons[] = {
        [J9T_STATE_WAITING] = "IN_OBJECT_WAIT", [J9T_STATE_SLEEPING] = "SLEEPING", [J9T_STATE_PARKED] = "PARKED"};
    const struct thread_wait wait = read_thread_wait(shell->vm, thread);
    const enum j9t_java_state state = get_java_state(thread, &wait);
    const bool is_blocked = state == J9T_STATE_BLOCKED, is_waiting = reasons[state];
    const bool is_timed = thread->is_timed || thread->state == THREAD_SLEEPING;
    shell_print_line(shell, "    Thread.State:  %s ",
                     is_blocked    ? "BLOCKED"
                     : !is_waiting ? "RUNNABLE"
                     : is_timed    ? "TIMED_WAITING"
                                   : "WAITING");
    if (is_waiting)
        shell_print_line(shell, "    JVMTI state:   ALIVE WAITING WAITING_%s %s ",
                         is_timed ? "WITH_TIMEOUT" : "INDEFINITELY", reasons[state]);
    else
        shell_print_line(shell, "    JVMTI state:   ALIVE %s ", is_blocked ? "BLOCKED_ON_MONITOR_ENTER" : "RUNNABLE");
    if (wait.kind != J9T_LOCK_NONE)
        shell_print_line(shell, "      %s: %s owner name: %s", verbs[wait.kind], format_wait_target(shell->vm, &wait),
                         wait.owner
                             ? TEXT(shell, "\"%s\" owner id: %" PRIu64, wait.owner->name ?: "", wait.owner->tid.value)
                             : "<unowned>");
}

static void print_frame_objects(struct shell *shell, const struct stack_frame *frame, struct arena *arena)
{
    const slot_runs runs = frame_slots(shell->vm, frame, arena);
    const char *otherwise = " <no objects in this frame>";
    shell_printf(shell, "      objects:");
    FOR_EACH(run, runs) {
        for (uint32_t i = 0; i < run->count; i++) {
            struct reader reader = reader_of(shell->vm->core);
            const uint64_t object = run->types && run->types[i] == 'O' ? read_u64(&reader, slot_address(run, i)) : 0;
            if (object)
                shell_printf(shell, " " HEX, object);
            if (object || !run->types || reader.status != READ_OK)
                otherwise = object ? "" : " <some slots are not known>";
        }
    }
    shell_print_line(shell, "%s", otherwise);
}

static void print_java_frames(struct shell *shell, const struct vm_thread *thread)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const struct java_stack stack = stack_of_thread(shell, thread, &arena);
    shell_print_line(shell, "    Java stack frames: ");
    FOR_EACH(frame, stack.frames) {
        const struct java_method *method = frame->method;
        if (!method || frame->is_invisible || !should_continue(shell))
            continue;
        const struct j9t_number line = method_line(shell->vm, method, (uint64_t)frame->bytecode_index);
        shell_print_line(
            shell, "     bp: 0x%016" PRIx64 "  method: %s  %s", frame->arg0,
            method_declaration(shell, TEXT(shell, "%s.%s", method->class->name, method->name), method->signature),
            method->rom.modifiers & ACC_NATIVE
                ? "(Native Method)"
                : TEXT(shell, "source: %s:%s", method->source_file ?: "null",
                       line.known ? TEXT(shell, "%" PRIu64, line.value) : "<data unavailable>"));
        print_frame_objects(shell, frame, &arena);
    }
    if (stack.is_stale)
        shell_print_line(shell, "     <the thread was running, so this stack may be out of date>");
    if (stack.reader.status != READ_OK)
        shell_print_line(shell, "     %s", fault_text(shell, &stack.reader));
}

static void print_thread(struct shell *shell, const struct vm_thread *thread)
{
    struct vm *vm = shell->vm;
    const struct java_class *class = object_class(vm, thread->object);
    const struct j9t_number id = object_value(vm, thread->object, "tid");
    const uint64_t holder = object_reference(vm, thread->object, "holder") ?: thread->object;
    const struct j9t_number priority = object_value(vm, holder, "priority");
    shell_print_line(shell, "  thread id: %" PRIu64, thread->tid.value);
    print_native_state(shell, find_thread_registers(shell_crash(shell), thread));
    shell_print_line(shell, "   associated Java thread: !j9vmthread " HEX, thread->address);
    shell_print_line(shell, "    name:          %s", thread->name ?: "");
    if (class)
        shell_print_line(shell, "    Thread object: %s @ " HEX, class->name, thread->object);
    if (id.known)
        shell_print_line(shell, "    ID:            %" PRIu64 " (" HEX ")", id.value, id.value);
    if (priority.known)
        shell_print_line(shell, "    Priority:      %" PRIu64, priority.value);
    print_state(shell, thread);
    print_java_frames(shell, thread);
    end_line(shell);
}

/* Threads that the VM does not know have registers only in cores from the kernel or gcore. */
static size_t print_unattached(struct shell *shell, struct j9t_number tid)
{
    size_t count = 0;
    FOR_EACH(thread, shell->vm->core->threads) {
        if (shell_crash(shell)->written_by_jvm || thread_with_tid(shell->vm, thread->tid) ||
            (tid.known && tid.value != thread->tid))
            continue;
        shell_print_line(shell, "  thread id: %" PRIu32, thread->tid);
        print_native_state(shell, &thread->registers);
        shell_print_line(shell, "   associated Java thread: <no associated Java thread>\n");
        count++;
    }
    return count;
}

bool run_info_thread(struct shell *shell)
{
    struct vm *vm = shell->vm;
    const struct thread_list *list = vm_threads(vm);
    const struct crash *crash = shell_crash(shell);
    struct j9t_number tid = {.known = !word_is(shell, 0, "*") && !word_is(shell, 0, "all")};
    if (!shell->words.count)
        tid.value = crash->tid.known ? crash->tid.value : list->threads.count ? list->threads.items[0].tid.value : 0;
    else if (tid.known && !address_word(shell, 0, &tid.value))
        return false;
    struct reader reader = reader_of(vm->core);
    shell_print_line(shell, " process id: %" PRIu64 "\n", GET(vm, &reader, vm->ras, J9RAS, pid));
    size_t count = 0;
    FOR_EACH(thread, list->threads) {
        if (tid.known && tid.value != thread->tid.value && tid.value != thread->address)
            continue;
        print_thread(shell, thread);
        count++;
    }
    count += print_unattached(shell, tid);
    if (!count && !shell->words.count && crash->registers.known)
        print_native_state(shell, &crash->registers);
    else if (!count)
        return SHELL_FAIL(shell, "no thread has the id %" PRIu64, tid.value);
    return true;
}
