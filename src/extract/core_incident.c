#include "extract/core_incident.h"

#include "core/signals.h"
#include "dump/address_lookup.h"
#include "extract/native_failure.h"
#include "extract/native_memory.h"
#include "extract/threads.h"
#include "extract/trace_events.h"
#include "model/dump_event.h"
#include "model/oom_message.h"
#include "model/redaction.h"
#include "model/thread_dump.h"
#include "native/native.h"
#include "util/text.h"
#include "vm/jni.h"
#include "vm/native_overflow.h"
#include "vm/objects.h"
#include "vm/properties.h"
#include "vm/stack_start.h"

static struct j9t_number read_nonzero(const struct vm *vm, uint64_t base, enum field_id field)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t value = read_field(&reader, base, vm->fields.field[field]);
    return (struct j9t_number){value != 0, value};
}

void extract_jvm_identity(struct dump *dump, struct j9t_vm *described)
{
    struct vm *vm = dump->vm;
    described->release = vm_release(vm) ?: vm->layout.release;
    described->java_version = vm_java_version(vm);
    described->build_date = vm_build_date(vm);
    described->gc_policy = gc_policy_name(vm->objects.policy);
    described->compressed_references = vm->objects.compressed ? J9T_YES : J9T_NO;
    described->shared_cache = read_nonzero(vm, vm->address, FIELD_J9JavaVM_sharedClassConfig).known ? J9T_YES : J9T_NO;
    described->java_home = vm_java_home(vm);
    described->pid = read_nonzero(vm, vm->ras, FIELD_J9RAS_pid);
    described->start_time_ms = read_nonzero(vm, vm->ras, FIELD_J9RAS_startTimeMillis);
    const uint64_t extensions = read_nonzero(vm, vm->address, FIELD_J9JavaVM_gcExtensions).value;
    described->heap_limit = read_nonzero(vm, extensions, FIELD_MM_GCExtensionsBase_memoryMax);
    described->thread_count = (struct j9t_number){vm_threads(vm)->is_complete, vm_threads(vm)->threads.count};
    described->layout_source = vm->layout_source;
    described->options = vm_options(vm);
    FOR_EACH(option, described->options)
        *option = dump->options.include_sensitive ? *option : mask_option(&dump->arena, *option);
}

static bool is_agent(struct arena *arena, const j9t_texts *agents, const char *library)
{
    FOR_EACH(agent, *agents)
        if (string_equals(get_base_name(*agent), library) ||
            string_equals(arena_printf(arena, "lib%s.so", *agent), library))
            return true;
    return false;
}

static void list_libraries(struct dump *dump, struct j9t_vm *described)
{
    const j9t_texts agents = dump->vm ? vm_agent_names(dump->vm) : (j9t_texts){0};
    for (size_t i = 0; i < native_module_count(dump->native); i++) {
        const struct module *module = native_module(dump->native, i);
        PUSH(&dump->arena, described->libraries,
             (struct j9t_library){module->name, module->path, module->build_id, J9T_OWNER_UNKNOWN,
                                  is_agent(&dump->arena, &agents, module->name)});
    }
}

static enum j9t_failure_kind get_crash_kind(const struct crash *crash, const struct dump *dump)
{
    if (crash->signal.number == LINUX_SIGABRT)
        return J9T_FAILURE_ABORT;
    if (crash->signal.number)
        return J9T_FAILURE_SIGNAL;
    if (crash->event)
        return get_event_failure_kind(crash->event, crash->detail);
    /* A debugger's core has no signal and no event. A truncated one may have lost them. */
    return crash->is_understood && dump->vm && !dump->core.missing_bytes ? J9T_FAILURE_NONE : J9T_FAILURE_UNDETERMINED;
}

/* An application can throw an OutOfMemoryError too, with any text. */
static const char *read_oom_message(struct dump *dump, uint64_t exception)
{
    struct vm *vm = dump->vm;
    const uint64_t message = object_reference(vm, exception, "detailMessage");
    struct reader reader = reader_of(vm->core);
    /* In any language, this is the one for a full heap. */
    if (message && message == read_u64(&reader, GET(vm, &reader, vm->address, J9JavaVM, heapOOMStringRef)))
        return "Java heap space";
    const char *text = java_string(vm, message);
    return parse_oom_message(&dump->arena, text) ?: (dump->options.include_sensitive ? text : nullptr);
}

static const char *get_method_name(struct vm *vm, uint64_t address)
{
    const struct java_method *method = method_at(vm, address);
    return method ? method_full_name(vm, method) : nullptr;
}

static void describe_signal(struct dump *dump, const struct crash *crash, struct j9t_failure *failure)
{
    const struct cpu *cpu = dump->core.cpu;
    failure->signal = linux_signal_name(crash->signal.number);
    failure->signal_code = (struct j9t_number){crash->signal.code != 0, (uint32_t)crash->signal.code};
    if (has_register(&crash->registers, cpu->pc))
        failure->pc = J9T_KNOWN(crash->registers.value[cpu->pc]);
    failure->fault_address = crash->signal.address;
    failure->native_stack_exhausted = is_native_stack_exhausted(&dump->core, dump->vm, crash);
    for (size_t i = 0; i < cpu->register_count; i++) {
        if (!has_register(&crash->registers, i))
            continue;
        const struct address_meaning meaning = lookup_address(dump, crash->registers.value[i]);
        PUSH(&dump->arena, failure->registers,
             (struct j9t_register){cpu->registers[i].name, crash->registers.value[i], meaning.target,
                                   meaning.description});
    }
    if (dump->vm && failure->pc.known && is_in_code_cache(dump->vm, failure->pc.value)) {
        const uint64_t metadata = jit_metadata_at(dump->vm, failure->pc.value);
        const uint64_t method = read_nonzero(dump->vm, metadata, FIELD_J9JITExceptionTable_ramMethod).value;
        failure->compiled_method = get_method_name(dump->vm, method) ?: "unknown";
    }
}

static void describe_thread(struct dump *dump, const struct vm_thread *thread, const struct registers *registers,
                            struct j9t_failure *failure)
{
    struct vm *vm = dump->vm;
    failure->thread = (struct j9t_thread){running_thread_name(vm, thread), J9T_KNOWN(thread->address), thread->tid};
    failure->vm_state = thread->vm_state;
    failure->compiling =
        get_method_name(vm, read_nonzero(vm, thread->address, FIELD_J9VMThread_jitMethodToBeCompiled).value);
    const struct java_stack stack = thread_java_stack(vm, thread, registers, &dump->arena);
    failure->java_stack = describe_java_stack(vm, &stack, &dump->arena);
    failure->java_stack_is_stale = stack.is_stale;
    report_unfinished_stack(vm, &stack, thread->name);
}

static void describe_failure(struct dump *dump, const struct crash *crash, struct j9t_incident *incident)
{
    struct j9t_failure *failure = &incident->failure;
    failure->kind = get_crash_kind(crash, dump);
    failure->event = crash->event;
    failure->exception = crash->detail;
    failure->thread.tid = crash->tid;
    const struct vm_thread *thread = crash->thread;
    if (dump->vm) {
        failure->time_ms = read_nonzero(dump->vm, dump->vm->ras, FIELD_J9RAS_dumpTimeMillis);
        failure->oom_message = failure->kind == J9T_FAILURE_OOM ? read_oom_message(dump, crash->exception) : nullptr;
        failure->thread.address = (struct j9t_number){thread != nullptr, thread ? thread->address : 0};
        extract_trace_events(dump, incident);
        /* Another thread may have asserted before the one that wrote the dump. */
        thread = thread_at(dump->vm, failure->thread.address.value);
    }
    if (crash->signal.number && failure->kind != J9T_FAILURE_ASSERTION)
        describe_signal(dump, crash, failure);
    const bool has_registers = thread == crash->thread && has_register(&crash->registers, dump->core.cpu->sp);
    if (dump->vm && thread)
        describe_thread(dump, thread, has_registers ? &crash->registers : nullptr, failure);
    /* It is stopped in the assertion, though it has VM access. */
    failure->java_stack_is_stale &= has_registers || failure->kind != J9T_FAILURE_ASSERTION;
    failure->compiling = failure->compiling ?: crash->compiling;
    if (has_registers && failure->kind != J9T_FAILURE_NONE)
        extract_native_failure(dump, &crash->registers, failure);
}

/* Without the VM, a lone thread that sent itself SIGSEGV is the JVM's way to dump, whatever the reason was. */
static struct crash read_crash_without_vm(const struct core *core)
{
    const struct crash crash = crash_from_notes(core);
    if (core->threads.count == 1 && crash.signal.code <= 0)
        return (struct crash){0};
    return crash;
}

/* Cores that an earlier release shrank lack both, and their verdict stands without them. */
static void describe_memory(struct dump *dump, struct j9t_incident *incident)
{
    const uint64_t extensions = read_nonzero(dump->vm, dump->vm->address, FIELD_J9JavaVM_gcExtensions).value;
    incident->failure.is_gc_excessive =
        read_nonzero(dump->vm, extensions, FIELD_MM_GCExtensionsBase_excessiveGCLevel).known;
    struct error ignored;
    if (get_oom_kind(incident->failure.oom_message) != OOM_HEAP)
        incident->native_memory = extract_native_memory(dump, &ignored);
}

void incident_from_core(struct dump *dump, struct j9t_incident *incident)
{
    incident->vm.arch = dump->core.cpu->name;
    incident->vm.os = "Linux";
    if (dump->vm)
        extract_jvm_identity(dump, &incident->vm);
    list_libraries(dump, &incident->vm);
    const struct crash crash = dump->vm ? read_crash(dump->vm) : read_crash_without_vm(&dump->core);
    if (!crash.is_understood)
        report_corruption(&dump->diagnostics, "reason-unknown",
                          "Why this dump was taken cannot be read from it. The console log or the javacore will tell.");
    describe_failure(dump, &crash, incident);
    if (dump->vm && incident->failure.kind == J9T_FAILURE_OOM)
        describe_memory(dump, incident);
    if (dump->vm) {
        struct j9t_thread_dump *threads = extract_thread_dump(dump, select_thread_detail(&incident->failure));
        copy_deadlocks(*PUSH(&dump->arena, incident->thread_dumps, threads), incident, &dump->arena);
    }
    incident_take_diagnostics(incident, dump);
}

void incident_take_diagnostics(struct j9t_incident *incident, struct dump *dump)
{
    FOR_EACH(diagnostic, dump->diagnostics.list) {
        bool is_known = false;
        FOR_EACH(known, incident->diagnostics)
            is_known |= known->message == diagnostic->message;
        if (!is_known)
            PUSH(&dump->arena, incident->diagnostics, *diagnostic);
    }
}
