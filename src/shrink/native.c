#include "shrink/native.h"

#include "core/peek.h"
#include "core/signals.h"
#include "dump/native_stack.h"
#include "native/unwind.h"
#include "shrink/threads.h"
#include "shrink/values.h"
#include "util/text.h"

enum { MAX_FRAME_DISTANCE_BELOW = 16 << 10, MAX_FRAME_DISTANCE_ABOVE = 256 << 10 };

void keep_libraries(struct shrink_context *context)
{
    start_recording(context);
    native_module_count(context->dump->native);
    keep_recorded_text(context, PART_LIBRARIES);
}

static void add_symbol(struct shrink_context *context, const char *name, uint64_t start, uint64_t last)
{
    FOR_EACH(symbol, context->notes.kept_symbols) {
        if (symbol->address == start) {
            symbol->size = max_u64(symbol->size, last - start + 1);
            return;
        }
    }
    PUSH(context->arena, context->notes.kept_symbols, (struct kept_symbol){start, last - start + 1, name});
}

void keep_symbol_at(struct shrink_context *context, uint64_t address)
{
    struct native *native = context->dump->native;
    const struct symbol *symbol = native_is_code(native, address) ? native_symbol_at(native, address) : nullptr;
    if (symbol)
        add_symbol(context, symbol->name, symbol->address, address);
}

static struct registers keep_registers(struct shrink_context *context, const struct registers *registers)
{
    const struct cpu *cpu = context->core->cpu;
    struct registers kept = {0};
    for (size_t i = 0; i < cpu->register_count; i++) {
        const uint64_t value = registers->value[i];
        const bool is_pc_or_sp = (i == cpu->pc || i == cpu->sp) && !is_text_word(context, value);
        if (!has_register(registers, i) || !(keep_register_value(context, value) || is_pc_or_sp))
            continue;
        set_register(&kept, i, value);
        keep_symbol_at(context, value);
        if (context->vm)
            keep_compiled_code_owner(context, value);
    }
    return kept;
}

void keep_ucontext(struct shrink_context *context, const struct signal_frame *frame)
{
    const struct cpu *cpu = context->core->cpu;
    const struct registers kept = keep_registers(context, &frame->registers);
    for (size_t i = 0; i < cpu->register_count; i++)
        if (has_register(&kept, i))
            keep_bytes(context, PART_CRASH, frame->ucontext + cpu->registers[i].ucontext_offset, SLOT);
}

/* The words that mark the frame and tell the kind of access, and then the registers one by one. */
static void keep_signal_frame(struct shrink_context *context, uint64_t sp)
{
    const struct cpu *cpu = context->core->cpu;
    struct signal_frame frame;
    start_recording(context);
    if (signal_frame_at(context->core, sp, &frame))
        signal_frame_access(context->core, frame.ucontext);
    const byte_ranges reads = stop_recording(context);
    FOR_EACH(read, reads) {
        bool is_register = false;
        for (size_t i = 0; i < cpu->register_count; i++)
            is_register |= read->address == frame.ucontext + cpu->registers[i].ucontext_offset;
        if (!is_register)
            keep_bytes(context, PART_CRASH, read->address, read->size);
    }
    keep_ucontext(context, &frame);
}

/* Those of signals that were handled long ago are skipped. */
static void keep_signal_frames(struct shrink_context *context, const struct registers *registers,
                               const struct map *interrupted)
{
    if (!has_register(registers, context->core->cpu->sp))
        return;
    const uint64_t first = round_up(registers->value[context->core->cpu->sp], SLOT) - MAX_FRAME_DISTANCE_BELOW;
    struct signal_frame frame;
    for (uint64_t sp = first; sp - first < MAX_FRAME_DISTANCE_BELOW + MAX_FRAME_DISTANCE_ABOVE; sp += SLOT)
        if (signal_frame_at(context->core, sp, &frame) &&
            map_find(interrupted, frame.registers.value[context->core->cpu->pc]))
            keep_signal_frame(context, sp);
}

/* On a stack that was overwritten, the tables lead to whatever overwrote it. */
static void list_frames(struct shrink_context *context, const j9t_native_stack *stack, uint64_t sp)
{
    struct kept_stack kept = {.sp = sp};
    FOR_EACH(frame, *stack) {
        const uint64_t pc = frame->pc.value, offset = frame->symbol_offset.value;
        const bool is_interrupted = frame->trust == J9T_TRUST_CONTEXT;
        if (is_interrupted ? is_text_word(context, pc)
                           : !frame->module && !native_is_generated_code(context->dump->native, pc))
            break;
        PUSH(context->arena, kept.frames, (struct kept_frame){pc, frame->trust, frame->symbol_is_inferred});
        if (frame->symbol && frame->symbol_offset.known)
            add_symbol(context, frame->symbol, pc - offset, pc - (offset && !is_interrupted));
        if (context->vm && !frame->module)
            keep_compiled_code_owner(context, pc);
    }
    if (kept.frames.count && !is_text_word(context, sp))
        PUSH(context->arena, context->notes.kept_stacks, kept);
}

/* Adds each pc at which a signal interrupted the thread to `interrupted`. The return addresses in memory are for
 * debuggers. */
static void keep_native_stack(struct shrink_context *context, const struct registers *registers,
                              const struct vm_thread *thread, struct map *interrupted)
{
    const struct java_stack_range java_stack = {thread ? thread->java_stack_start : 0,
                                                thread ? thread->java_stack_end : 0};
    start_recording(context);
    const j9t_native_stack stack = native_unwind(context->dump->native, registers, java_stack);
    const byte_ranges reads = stop_recording(context);
    SCOPED(map_deinit) struct map returns = {0};
    FOR_EACH(frame, stack)
        if (frame->module || frame->trust == J9T_TRUST_CONTEXT)
            map_add(frame->trust == J9T_TRUST_CONTEXT ? interrupted : &returns, frame->pc.value);
    FOR_EACH(read, reads)
        if (read->size == SLOT && map_find(&returns, peek_integer(context->core, read->address, SLOT)))
            keep_bytes(context, PART_THREADS, read->address, SLOT);
    list_frames(context, &stack, registers->value[context->core->cpu->sp]);
}

void keep_native_stacks(struct shrink_context *context, const struct crash *crash)
{
    /* This sets up the names that come from the JNI and JVMTI function tables. */
    unwind_native_stack(context->dump, &(struct registers){0});
    SCOPED(map_deinit) struct map interrupted = {0};
    const bool has_registers = has_register(&crash->registers, context->core->cpu->sp);
    if (has_registers)
        keep_native_stack(context, &crash->registers, crash->thread, &interrupted);
    FOR_EACH(thread, context->core->threads)
        if (!shrunk_stack_from(&context->notes, &thread->registers))
            keep_native_stack(context, &thread->registers,
                              context->vm ? thread_with_tid(context->vm, thread->tid) : nullptr, &interrupted);
    if (has_registers) {
        keep_signal_frames(context, &crash->registers, &interrupted);
        keep_registers(context, &crash->registers);
    }
    if (context->core->threads.count)
        keep_signal_frames(context, &context->core->threads.items[0].registers, &interrupted);
}

void select_notes(struct shrink_context *context)
{
    const struct core *core = context->core;
    struct core *notes = &context->notes;
    notes->big_endian = core->big_endian;
    notes->segments = core->segments;
    notes->program = core->program;
    FOR_EACH(thread, core->threads) {
        struct core_thread *kept = PUSH(context->arena, notes->threads, *thread);
        kept->registers = keep_registers(context, &thread->registers);
        if (is_text_word(context, kept->signal.address.value))
            kept->signal.address = (struct j9t_number){0};
    }
    const struct file_mapping *at_fault =
        context->fault_address.known ? core_mapping_at(core, context->fault_address.value) : nullptr;
    FOR_EACH(mapping, core->mappings) {
        const struct module *module = native_module_at(context->dump->native, mapping->start);
        const bool is_named = mapping == at_fault || (module && starts_with(mapping->path, module->path));
        PUSH(context->arena, notes->mappings, *mapping)->path = is_named ? mapping->path : "(removed)";
    }
}
