#include "shrink/shrink.h"

#include "extract/core_incident.h"
#include "fingerprint/fingerprint.h"
#include "model/derived_fields.h"
#include "model/incident_json.h"
#include "shrink/class_list.h"
#include "shrink/classes.h"
#include "shrink/crash.h"
#include "shrink/native.h"
#include "shrink/options.h"
#include "shrink/strings.h"
#include "shrink/threads.h"
#include "shrink/values.h"
#include "shrink/vm.h"
#include "signatures/catalogue.h"
#include "util/text.h"

#include <errno.h>
#include <sys/mman.h>

enum { MAX_STACK_SEARCH_SIZE = 512 << 10 };

static const struct j9t_incident *analyze_dump(const struct catalogue *catalogue, struct dump *dump)
{
    struct j9t_incident *incident = ARENA_NEW(&dump->arena, struct j9t_incident, 1);
    PUSH(&dump->arena, incident->sources, (struct j9t_source){.path = "core", .kind = J9T_SOURCE_CORE});
    incident_from_core(dump, incident);
    incident_derive(incident, &dump->arena);
    evaluate_signatures(catalogue, incident, dump, nullptr, &dump->arena);
    return incident;
}

static struct verdict_summary summarize_verdict(const struct j9t_incident *incident, struct arena *arena)
{
    struct verdict_summary summary = {0};
    FOR_EACH(finding, incident->findings)
        if (finding->role == J9T_CAUSE)
            summary.cause = arena_strdup(arena, finding->id);
    SCOPED(normalizer_deinit) struct normalizer normalizer = {.arena = arena};
    const struct fingerprint fingerprint = compute_fingerprint(&normalizer, incident);
    summary.fingerprint = format_fingerprint_hash(&fingerprint, arena);
    summary.fingerprint_text = arena_strdup(arena, fingerprint.text);
    json_auto_t *frames = java_stack_to_json(&incident->failure.java_stack);
    char *stack = json_dumps(frames, JSON_COMPACT);
    summary.java_stack = arena_strdup(arena, stack ?: "");
    free(stack);
    return summary;
}

static void add_native_stack(const struct shrink_context *context, const struct registers *registers,
                             byte_ranges *stacks)
{
    const uint64_t sp = registers->value[context->core->cpu->sp];
    FOR_EACH(stack, *stacks)
        if (sp - stack->address < stack->size)
            return;
    const struct segment *segment = core_segment_at(context->core, sp);
    if (!segment)
        return;
    const uint64_t start = max_u64(segment->address, sp - min_u64(sp, MAX_STACK_SEARCH_SIZE));
    const uint64_t above = min_u64(segment->size - (sp - segment->address), MAX_STACK_SEARCH_SIZE);
    PUSH(context->arena, *stacks, (struct byte_range){start, sp - start + above});
}

/* Those that a verdict searches. */
static byte_ranges list_searched_stacks(const struct shrink_context *context, const struct crash *crash)
{
    byte_ranges stacks = {0};
    const struct thread_list none = {0}, *list = context->vm ? vm_threads(context->vm) : &none;
    FOR_EACH(thread, list->threads)
        if (thread->java_stack_start < thread->java_stack_end)
            PUSH(context->arena, stacks,
                 (struct byte_range){thread->java_stack_start, thread->java_stack_end - thread->java_stack_start});
    add_native_stack(context, &crash->registers, &stacks);
    if (context->core->threads.count)
        add_native_stack(context, &context->core->threads.items[0].registers, &stacks);
    return stacks;
}

/* The order matters. Walkers that cache go before the verdict, and what depends on what is kept comes last. */
static void select_bytes(struct shrink_context *context, const struct catalogue *catalogue)
{
    context->notes.cpu = context->core->cpu;
    keep_libraries(context);
    if (context->vm) {
        keep_all_classes(context);
        keep_vm(context);
        keep_options(context);
    }
    context->dump->options.saves_heap_leak = true;
    start_recording(context);
    const struct j9t_incident *incident = context->verdict = analyze_dump(catalogue, context->dump);
    context->notes.saved_heap_leak = context->core->saved_heap_leak;
    keep_recording(context, PART_CRASH, false);
    if (!is_text_word(context, incident->failure.fault_address.value))
        context->fault_address = incident->failure.fault_address;
    const struct crash crash = context->vm ? read_crash(context->vm) : crash_from_notes(context->core);
    if (context->vm) {
        keep_threads(context, &crash);
        keep_cached_metadata(context);
        keep_bound_natives(context);
    }
    const byte_ranges stacks = list_searched_stacks(context, &crash);
    keep_crash(context, &crash, &incident->failure);
    keep_native_stacks(context, &crash);
    keep_nonsensitive_reads(context, &stacks);
    select_notes(context);
}

/* Without --jdk and --sysroot, which its recipient will not have. */
static struct dump *open_image(const struct core_image *image, const char *layout_path, struct error *error)
{
    uint8_t *copy = mmap(nullptr, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) {
        error_set(error, ERROR_IO, "%s", strerror(errno));
        return nullptr;
    }
    struct mapped_file file = {memcpy(copy, image->bytes, image->size), image->size};
    return dump_create(&file, &(struct dump_options){.layout_path = layout_path}, VM_OPTIONAL, error);
}

static bool is_different(const char *text, const char *other)
{
    return !string_equals(text ?: "", other ?: "");
}

bool has_same_verdict(const struct shrunk_core *shrunk)
{
    return !shrunk->differences.cause && !shrunk->differences.fingerprint && !shrunk->differences.java_stack;
}

bool shrink_dump(struct dump *dump, struct arena *arena, struct shrunk_core *shrunk_ret, struct error *error)
{
    struct catalogue *catalogue = catalogue_create((j9t_texts){0}, (j9t_texts){0}, error);
    if (!catalogue)
        return false;
    SCOPED(arena_deinit) struct arena scratch = {0};
    SCOPED(shrink_context_deinit)
    struct shrink_context context = {.dump = dump, .core = &dump->core, .vm = dump->vm, .arena = &scratch};
    select_bytes(&context, catalogue);
    *shrunk_ret = (struct shrunk_core){.image = build_core_image(&context.selection, &context.notes, arena),
                                       .before = summarize_verdict(context.verdict, arena)};
    overwrite_credentials(&shrunk_ret->image);
    memcpy(shrunk_ret->part_sizes, context.selection.part_sizes, sizeof shrunk_ret->part_sizes);
    FOR_EACH(extent, dump->core.extents)
        shrunk_ret->original_bytes += extent->size;
    SCOPED(dump_release) struct dump *reopened = open_image(&shrunk_ret->image, dump->options.layout_path, error);
    if (reopened)
        shrunk_ret->after = summarize_verdict(analyze_dump(catalogue, reopened), arena);
    catalogue_destroy(catalogue);
    const struct verdict_summary *before = &shrunk_ret->before, *after = &shrunk_ret->after;
    shrunk_ret->differences.cause = is_different(before->cause, after->cause);
    shrunk_ret->differences.fingerprint = is_different(before->fingerprint, after->fingerprint);
    shrunk_ret->differences.java_stack = is_different(before->java_stack, after->java_stack);
    return reopened || FAIL(error, error->code, "the shrunk core cannot be read back: %s", error->message);
}
