#include "vm/crash.h"

#include "core/signals.h"
#include "model/crash_text.h"
#include "model/dump_event.h"
#include "util/text.h"

enum { MAX_TEXT_LENGTH = 8192, MAX_DETAIL_LENGTH = 1024, CONTEXT_SEARCH_DEPTH = 256 << 10 };
constexpr uint64_t MAX_DUMP_LIST_SIZE = 1 << 20;
/* The flag of gpf. The events below it come from hooks, which always have a J9VMThread. */
constexpr uint64_t MIN_THREADLESS_EVENT = 1 << 13;

struct crash crash_from_notes(const struct core *core)
{
    struct crash crash = {0};
    if (!core->threads.count)
        return crash;
    const struct core_thread *first = &core->threads.items[0];
    crash.is_understood = true;
    if (!linux_signal_name(first->current_signal))
        return crash;
    crash.signal = first->signal.number == first->current_signal
                       ? first->signal
                       : (struct signal_info){.number = first->current_signal};
    crash.tid = J9T_KNOWN(first->tid);
    crash.registers = first->registers;
    return crash;
}

/* The text outlives the signal frame, which may be truncated or overwritten. */
static void read_context_from_text(const struct cpu *cpu, struct crash *crash, struct arena *arena)
{
    const crash_values values = parse_crash_text(crash->text, arena);
    struct j9t_incident printed = {.vm = {.arch = cpu->name}};
    apply_crash_values(arena, &values, &printed);
    const struct crash_value *number = find_crash_value(&values, "Signal_Number");
    crash->signal = (struct signal_info){.number = number ? (uint32_t)strtoul(number->text, nullptr, 16) : 0,
                                         .code = (int32_t)printed.failure.signal_code.value,
                                         .address = printed.failure.fault_address};
    crash->compiling = printed.failure.compiling;
    FOR_EACH(printed_register, printed.failure.registers)
        for (size_t i = 0; i < cpu->register_count; i++)
            if (string_equals(printed_register->name, cpu->registers[i].name))
                set_register(&crash->registers, i, printed_register->value);
}

static void read_signal_record(struct vm *vm, struct crash *crash, uint64_t record)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t thread = GET(vm, &reader, record, J9RASCrashInfo, failingThread);
    const uint64_t tid = GET(vm, &reader, record, J9RASCrashInfo, failingThreadID);
    /* The record is on a native stack, which truncation soon removes. The failing thread is then the one that dumps. */
    if (reader.status == READ_OK) {
        crash->thread = thread_at(vm, thread);
        crash->tid = (struct j9t_number){tid != 0, tid};
    }
    crash->text = read_c_string(&reader, GET(vm, &reader, record, J9RASCrashInfo, gpInfo), MAX_TEXT_LENGTH, vm->arena);
    crash->event = "gpf";
    crash->registers = (struct registers){0};
    read_context_from_text(vm->core->cpu, crash, vm->arena);
    if (reader.status != READ_OK)
        report_unreadable(vm, &reader, "crash-record-lost", "The JVM's record of the signal");

    reader = reader_of(vm->core);
    const uint64_t info = crash->thread ? GET(vm, &reader, crash->thread->address, J9VMThread, gpInfo) : 0;
    const uint8_t pc = vm->core->cpu->pc;
    struct registers registers;
    struct signal_info signal;
    if (info &&
        read_ucontext(&reader, read_u64(&reader, AT(vm, info, OMRUnixSignalInfo, platformSignalInfo)), &registers) &&
        read_signal_info(&reader, GET(vm, &reader, info, OMRUnixSignalInfo, sigInfo), &signal) &&
        linux_signal_name(signal.number) && (!crash->signal.number || crash->signal.number == signal.number) &&
        (!has_register(&crash->registers, pc) || crash->registers.value[pc] == registers.value[pc])) {
        crash->registers = registers;
        crash->signal = signal;
    }
    crash->is_understood = true;
}

/* A core that an earlier release shrank lacks these fields, and so passes. */
static bool has_valid_dump_list(const struct vm *vm, uint64_t context)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t size = GET_OR_0(vm, &reader, context, J9RASdumpContext, dumpListSize);
    return size <= MAX_DUMP_LIST_SIZE && GET_OR_0(vm, &reader, context, J9RASdumpContext, dumpListIndex) <= size;
}

static bool read_dump_context(struct vm *vm, struct crash *crash, uint64_t context)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t thread = GET(vm, &reader, context, J9RASdumpContext, onThread);
    const uint64_t flags = GET(vm, &reader, context, J9RASdumpContext, eventFlags);
    const uint64_t data = GET(vm, &reader, context, J9RASdumpContext, eventData);
    const bool is_one_event =
        flags && (flags & (flags - 1)) == 0 && get_dump_event_name((size_t)__builtin_ctzll(flags));
    const bool is_this_thread =
        thread ? !crash->thread || thread == crash->thread->address : flags >= MIN_THREADLESS_EVENT;
    if (!is_one_event || !is_this_thread || reader.status != READ_OK || !has_valid_dump_list(vm, context))
        return false;
    crash->context = context;
    crash->event = get_dump_event_name((size_t)__builtin_ctzll(flags));
    const uint64_t length = GET(vm, &reader, data, J9RASdumpEventData, detailLength);
    const uint64_t reference = GET(vm, &reader, data, J9RASdumpEventData, exceptionRef);
    if (!reference)
        return true;
    const uint8_t *detail =
        read_span(&reader, GET(vm, &reader, data, J9RASdumpEventData, detailData), min_u64(length, MAX_DETAIL_LENGTH));
    crash->detail =
        detail ? convert_to_utf8(vm->arena, (const char *)detail, min_u64(length, MAX_DETAIL_LENGTH)) : nullptr;
    crash->exception = read_u64(&reader, reference);
    return true;
}

/* The dump code keeps its J9RASdumpContext on the stack. Stale words resemble it on both sides. */
static bool find_dump_context(struct vm *vm, struct crash *crash)
{
    const uint64_t sp = round_up(crash->registers.value[vm->core->cpu->sp], SLOT);
    for (uint64_t at = sp; at - sp < CONTEXT_SEARCH_DEPTH; at += SLOT) {
        struct reader reader = reader_of(vm->core);
        if (GET(vm, &reader, at, J9RASdumpContext, javaVM) == vm->address && read_dump_context(vm, crash, at))
            return true;
        if (reader.status != READ_OK && reader.status != READ_REMOVED)
            break;
    }
    return false;
}

static void read_jvm_dump(struct vm *vm, struct crash *crash, uint64_t tid)
{
    *crash = (struct crash){.written_by_jvm = true, .tid = J9T_KNOWN(tid), .thread = thread_with_tid(vm, tid)};
    if (!vm->core->threads.count)
        return;
    crash->registers = vm->core->threads.items[0].registers;
    crash->is_understood = find_dump_context(vm, crash);
    if (string_equals(crash->event, "abort")) {
        crash->signal.number = LINUX_SIGABRT;
        /* The abort handler records nothing, so only the kernel's frame has the registers. */
        struct signal_frame frame;
        if (find_signal_frame(vm->core, &crash->registers, &frame))
            crash->registers = frame.registers;
    }
}

static int compare_tids(const void *a, const void *b)
{
    return compare_u64((*(const struct core_thread *const *)a)->tid, (*(const struct core_thread *const *)b)->tid);
}

const struct registers *find_thread_registers(const struct crash *crash, const struct vm_thread *thread)
{
    if (thread == crash->thread && crash->registers.known)
        return &crash->registers;
    if (!thread->tid.known || thread->tid.value > UINT32_MAX || !crash->noted_threads.count)
        return nullptr;
    const struct core_thread *key = &(struct core_thread){.tid = (uint32_t)thread->tid.value};
    const struct core_thread *const *found =
        bsearch(&key, crash->noted_threads.items, crash->noted_threads.count, sizeof key, compare_tids);
    return found ? &(*found)->registers : nullptr;
}

struct crash read_crash(struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t dumping_tid = GET(vm, &reader, vm->ras, J9RAS, tid);
    const uint64_t record = GET(vm, &reader, vm->ras, J9RAS, crashInfo);
    struct crash crash = crash_from_notes(vm->core);
    if (dumping_tid && vm->core->threads.count <= 1)
        read_jvm_dump(vm, &crash, dumping_tid);
    else if (crash.tid.known)
        crash.thread = thread_with_tid(vm, crash.tid.value);
    /* A signal that the JVM saw came before whatever made the kernel dump it. */
    if (record && (!crash.written_by_jvm || !crash.event || string_equals(crash.event, "gpf") ||
                   string_equals(crash.event, "abort")))
        read_signal_record(vm, &crash, record);
    for (size_t i = 0; !crash.written_by_jvm && i < vm->core->threads.count; i++)
        PUSH(vm->arena, crash.noted_threads, &vm->core->threads.items[i]);
    SORT(crash.noted_threads, compare_tids);
    return crash;
}
