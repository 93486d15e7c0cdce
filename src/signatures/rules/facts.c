#include "signatures/rules/facts.h"

#include "model/assertion_meaning.h"
#include "model/frame_roles.h"
#include "model/incident_json.h"
#include "model/oom_message.h"
#include "util/map.h"
#include "util/text.h"

#include <inttypes.h>
#include <j9triage/hangs.h>

struct fact_query {
    const struct fact *fact;
    const struct j9t_incident *incident;
    const void *member;        /* at the fact's offset */
    const char *register_name; /* or nullptr for all registers */
    struct arena *arena;
    fact_values values;
};

static void add_text(struct fact_query *query, const char *text)
{
    if (text)
        PUSH(query->arena, query->values, (struct fact_value){text, 0});
}

static void add_hex(struct fact_query *query, struct j9t_number number, int digit_count)
{
    if (number.known)
        PUSH(query->arena, query->values,
             (struct fact_value){arena_printf(query->arena, "0x%0*" PRIx64, digit_count, number.value), number.value});
}

static void add_decimal(struct fact_query *query, bool is_known, int64_t value)
{
    if (is_known)
        PUSH(query->arena, query->values,
             (struct fact_value){arena_printf(query->arena, "%" PRId64, value), (uint64_t)value});
}

static void collect_string(struct fact_query *query)
{
    add_text(query, *(const char *const *)query->member);
}

static void collect_strings(struct fact_query *query)
{
    FOR_EACH(text, *(const j9t_texts *)query->member)
        add_text(query, *text);
}

static void collect_enum(struct fact_query *query)
{
    add_text(query, query->fact->enumeration->names[*(const unsigned *)query->member]);
}

static void collect_answer(struct fact_query *query)
{
    const enum j9t_answer *answer = query->member;
    add_text(query, *answer == J9T_YES ? "yes" : *answer == J9T_NO ? "no" : nullptr);
}

static void collect_count(struct fact_query *query)
{
    const struct j9t_number *number = query->member;
    add_decimal(query, number->known, (int64_t)number->value);
}

static void collect_address(struct fact_query *query)
{
    add_hex(query, *(const struct j9t_number *)query->member, 1);
}

static void collect_signal_code(struct fact_query *query)
{
    const struct j9t_number code = query->incident->failure.signal_code;
    add_decimal(query, code.known, (int32_t)code.value);
}

static void collect_vm_state(struct fact_query *query)
{
    add_hex(query, query->incident->failure.vm_state, 8);
}

static void collect_assertion_component(struct fact_query *query)
{
    add_text(query, get_assertion_component(&query->incident->failure.assertion).name);
}

static void collect_assertion_meaning(struct fact_query *query)
{
    add_text(query, describe_assertion_condition(query->incident->failure.assertion.condition));
}

static void collect_oom_kind(struct fact_query *query)
{
    add_text(query, get_oom_kind_name(get_oom_kind(query->incident->failure.oom_message)));
}

static void collect_sources(struct fact_query *query)
{
    FOR_EACH(source, query->incident->sources)
        add_text(query, get_source_kind_name(source->kind));
}

static void collect_libraries(struct fact_query *query)
{
    FOR_EACH(library, query->incident->vm.libraries)
        add_text(query, library->name);
}

static void collect_registers(struct fact_query *query)
{
    FOR_EACH(cpu_register, query->incident->failure.registers)
        if (!query->register_name || string_equals(cpu_register->name, query->register_name))
            add_hex(query, J9T_KNOWN(cpu_register->value), 1);
}

static void add_java_frame(struct fact_query *query, const struct j9t_java_frame *frame)
{
    if (frame)
        add_text(query, arena_printf(query->arena, "%s.%s", frame->class_name ?: "?", frame->method ?: "?"));
}

static void collect_java_frames(struct fact_query *query)
{
    FOR_EACH(frame, query->incident->failure.java_stack)
        add_java_frame(query, frame);
}

static void collect_application_frame(struct fact_query *query)
{
    add_java_frame(query, find_application_frame(&query->incident->failure.java_stack));
}

static j9t_java_threads get_last_threads(const struct fact_query *query)
{
    const struct j9t_thread_dump *dump = j9t_get_last_dump(query->incident);
    return dump ? dump->threads : (j9t_java_threads){};
}

static void collect_thread_names(struct fact_query *query)
{
    const j9t_java_threads threads = get_last_threads(query);
    FOR_EACH(thread, threads)
        add_text(query, (*thread)->name);
}

static void add_thread_frames(struct fact_query *query, bool (*is_selected)(const struct j9t_java_thread *thread))
{
    SCOPED(map_deinit) struct map stack_hashes = {};
    const j9t_java_threads threads = get_last_threads(query);
    FOR_EACH(thread, threads)
        if (is_selected(*thread) && map_add(&stack_hashes, (*thread)->stack->hash))
            FOR_EACH(frame, (*thread)->stack->frames)
                add_java_frame(query, frame);
}

static bool is_busy(const struct j9t_java_thread *thread)
{
    return !thread->is_idle;
}

static bool is_stuck(const struct j9t_java_thread *thread)
{
    return !thread->is_idle && thread->unchanged_count;
}

static bool is_deadlocked(const struct j9t_java_thread *thread)
{
    return thread->is_deadlocked;
}

static void collect_busy_frames(struct fact_query *query)
{
    add_thread_frames(query, is_busy);
}

static void collect_stuck_frames(struct fact_query *query)
{
    add_thread_frames(query, is_stuck);
}

static void collect_deadlocked_frames(struct fact_query *query)
{
    add_thread_frames(query, is_deadlocked);
}

static const struct j9t_blocking_chain *get_largest_chain(const struct fact_query *query)
{
    const struct j9t_thread_dump *dump = j9t_get_last_dump(query->incident);
    return dump && dump->chains.count ? dump->chains.items[0] : nullptr;
}

static void collect_blocked_count(struct fact_query *query)
{
    const struct j9t_blocking_chain *chain = get_largest_chain(query);
    add_decimal(query, query->incident->thread_dumps.count, chain ? (int64_t)chain->threads.count : 0);
}

static void collect_blocking_lock(struct fact_query *query)
{
    const struct j9t_blocking_chain *chain = get_largest_chain(query);
    add_text(query, chain ? chain->waiter->waits_for.class_name : nullptr);
}

static void collect_blocking_thread(struct fact_query *query)
{
    const struct j9t_blocking_chain *chain = get_largest_chain(query);
    add_text(query, chain && chain->root ? chain->root->name : nullptr);
}

static void collect_blocking_frames(struct fact_query *query)
{
    const struct j9t_blocking_chain *chain = get_largest_chain(query);
    if (chain && chain->root)
        FOR_EACH(frame, chain->root->stack->frames)
            add_java_frame(query, frame);
}

static void collect_native_symbols(struct fact_query *query)
{
    FOR_EACH(frame, query->incident->failure.native_stack)
        PUSH(query->arena, query->values, (struct fact_value){frame->symbol, 0});
}

static void collect_native_modules(struct fact_query *query)
{
    FOR_EACH(frame, query->incident->failure.native_stack)
        PUSH(query->arena, query->values, (struct fact_value){frame->module, 0});
}

static void add_native_frame(struct fact_query *query, const struct j9t_native_frame *frame)
{
    if (frame && frame->module)
        add_text(query, frame->symbol
                            ? arena_printf(query->arena, "%s in %s", frame->symbol, frame->module)
                            : arena_printf(query->arena, "%s+0x%" PRIx64, frame->module, frame->module_offset.value));
}

static void collect_caller(struct fact_query *query)
{
    add_native_frame(query, j9t_caller_frame(&query->incident->failure));
}

static void collect_caller_module(struct fact_query *query)
{
    const struct j9t_native_frame *frame = j9t_caller_frame(&query->incident->failure);
    add_text(query, frame ? frame->module : nullptr);
}

static void collect_caller_owner(struct fact_query *query)
{
    const struct j9t_native_frame *frame = j9t_caller_frame(&query->incident->failure);
    add_text(query, frame ? get_owner_name(frame->owner) : nullptr);
}

static void collect_third_party_frame(struct fact_query *query)
{
    add_native_frame(query, j9t_third_party_frame(&query->incident->failure));
}

static void collect_third_party_module(struct fact_query *query)
{
    const struct j9t_native_frame *frame = j9t_third_party_frame(&query->incident->failure);
    add_text(query, frame ? frame->module : nullptr);
}

#define MEMBER(function, member) .collect = (function), .offset = offsetof(struct j9t_incident, member)

static const struct fact facts[] = {
    {"kind", FACT_TEXT, MEMBER(collect_enum, failure.kind), .enumeration = &failure_kind_mapping},
    {"event", FACT_TEXT, MEMBER(collect_string, failure.event)},
    {"signal", FACT_TEXT, MEMBER(collect_string, failure.signal),
     .choices = "SIGSEGV|SIGBUS|SIGILL|SIGFPE|SIGTRAP|SIGABRT|SIGSYS|SIGQUIT|SIGXCPU|SIGXFSZ|SIGKILL"},
    {"signal_code", FACT_NUMBER, .collect = collect_signal_code},
    {"pc", FACT_NUMBER, MEMBER(collect_address, failure.pc)},
    {"fault_address", FACT_NUMBER, MEMBER(collect_address, failure.fault_address)},
    {"access", FACT_TEXT, MEMBER(collect_enum, failure.access), .enumeration = &access_mapping},
    {"fault_file", FACT_TEXT, MEMBER(collect_string, failure.fault_file)},
    {"fault_file_offset", FACT_NUMBER, MEMBER(collect_address, failure.fault_file_offset)},
    {"native_stack_exhausted", FACT_TEXT, MEMBER(collect_answer, failure.native_stack_exhausted), .choices = "yes|no"},
    {"vm_state", FACT_NUMBER, .collect = collect_vm_state},
    {"vm_state_component", FACT_TEXT, MEMBER(collect_string, failure.vm_state_component)},
    {"vm_state_meaning", FACT_TEXT, MEMBER(collect_string, failure.vm_state_meaning)},
    {"module", FACT_TEXT, MEMBER(collect_string, failure.module)},
    {"module_offset", FACT_NUMBER, MEMBER(collect_address, failure.module_offset)},
    {"module_owner", FACT_TEXT, MEMBER(collect_enum, failure.module_owner), .enumeration = &owner_mapping},
    {"assertion_file", FACT_TEXT, MEMBER(collect_string, failure.assertion.file)},
    {"assertion_line", FACT_NUMBER, MEMBER(collect_count, failure.assertion.line)},
    {"assertion_condition", FACT_TEXT, MEMBER(collect_string, failure.assertion.condition)},
    {"assertion_message", FACT_TEXT, MEMBER(collect_string, failure.assertion.message)},
    {"assertion_tracepoint", FACT_TEXT, MEMBER(collect_string, failure.assertion.tracepoint)},
    {"assertion_component", FACT_TEXT, .collect = collect_assertion_component},
    {"assertion_meaning", FACT_TEXT, .collect = collect_assertion_meaning},
    {"compiling", FACT_TEXT, MEMBER(collect_string, failure.compiling)},
    {"compiled_method", FACT_TEXT, MEMBER(collect_string, failure.compiled_method)},
    {"exception", FACT_TEXT, MEMBER(collect_string, failure.exception)},
    {"oom_message", FACT_TEXT, MEMBER(collect_string, failure.oom_message)},
    {"oom_kind", FACT_TEXT, .collect = collect_oom_kind},
    {"abort_message", FACT_TEXT, MEMBER(collect_string, failure.abort_message)},
    {"message", FACT_TEXT, MEMBER(collect_strings, failure.messages)},
    {"thread", FACT_TEXT, MEMBER(collect_string, failure.thread.name)},
    {"register", FACT_NUMBER, .collect = collect_registers},
    {"java_frame", FACT_TEXT, .collect = collect_java_frames, .is_stack = true},
    {"application_frame", FACT_TEXT, .collect = collect_application_frame},
    {"native_symbol", FACT_TEXT, .collect = collect_native_symbols, .is_stack = true},
    {"native_module", FACT_TEXT, .collect = collect_native_modules, .is_stack = true},
    {"caller", FACT_TEXT, .collect = collect_caller},
    {"caller_module", FACT_TEXT, .collect = collect_caller_module},
    {"caller_owner", FACT_TEXT, .collect = collect_caller_owner, .enumeration = &owner_mapping},
    {"third_party_frame", FACT_TEXT, .collect = collect_third_party_frame},
    {"third_party_module", FACT_TEXT, .collect = collect_third_party_module},
    {"library", FACT_TEXT, .collect = collect_libraries},
    {"option", FACT_TEXT, MEMBER(collect_strings, vm.options)},
    {"release", FACT_RELEASE, MEMBER(collect_string, vm.release)},
    {"build_date", FACT_NUMBER, MEMBER(collect_count, vm.build_date)},
    {"java_version", FACT_NUMBER, MEMBER(collect_count, vm.java_version)},
    {"arch", FACT_TEXT, MEMBER(collect_string, vm.arch), .choices = "x86-64|x86|aarch64|ppc64le|ppc64|s390x"},
    {"os", FACT_TEXT, MEMBER(collect_string, vm.os), .choices = "Linux|Windows|macOS|AIX|z/OS"},
    {"gc_policy", FACT_TEXT, MEMBER(collect_string, vm.gc_policy)},
    {"compressed_references", FACT_TEXT, MEMBER(collect_answer, vm.compressed_references), .choices = "yes|no"},
    {"shared_cache", FACT_TEXT, MEMBER(collect_answer, vm.shared_cache), .choices = "yes|no"},
    {"thread_count", FACT_NUMBER, MEMBER(collect_count, vm.thread_count)},
    {"thread_name", FACT_TEXT, .collect = collect_thread_names},
    {"busy_frame", FACT_TEXT, .collect = collect_busy_frames},
    {"stuck_frame", FACT_TEXT, .collect = collect_stuck_frames},
    {"deadlocked_frame", FACT_TEXT, .collect = collect_deadlocked_frames},
    {"blocked_count", FACT_NUMBER, .collect = collect_blocked_count},
    {"blocking_lock", FACT_TEXT, .collect = collect_blocking_lock},
    {"blocking_thread", FACT_TEXT, .collect = collect_blocking_thread},
    {"blocking_frame", FACT_TEXT, .collect = collect_blocking_frames, .is_stack = true},
    {"source", FACT_TEXT, .collect = collect_sources, .enumeration = &source_kind_mapping},
};

/* Returns "rcx" for "register.rcx", and otherwise nullptr. */
static const char *get_register_name(const char *name)
{
    const char *suffix = starts_with(name, "register.") ? name + strlen("register.") : "";
    return *suffix && !suffix[strspn(suffix, "abcdefghijklmnopqrstuvwxyz0123456789_")] ? suffix : nullptr;
}

const struct fact *find_fact(const char *name)
{
    const char *target = get_register_name(name) ? "register" : name;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i].name[0] == target[0] && strcmp(facts[i].name, target) == 0)
            return &facts[i];
    return nullptr;
}

const char *get_fact_choices(const struct fact *fact, struct arena *arena)
{
    const char *choices = fact->choices;
    for (size_t i = 0; fact->enumeration && i < fact->enumeration->name_count; i++) {
        const char *name = fact->enumeration->names[i];
        choices = choices && name ? arena_printf(arena, "%s|%s", choices, name) : choices ?: name;
    }
    return choices;
}

fact_values get_fact_values(const char *name, const struct j9t_incident *incident, struct arena *arena)
{
    const struct fact *fact = find_fact(name);
    struct fact_query query = {fact,  incident, (const char *)incident + fact->offset, get_register_name(name),
                               arena, {}};
    fact->collect(&query);
    return query.values;
}
