#include "vm/stack_slots.h"

#include "vm/slot_flow.h"

/* In a JNI frame's flags. When the stack grows, native code keeps pointing to its references in the old one. */
enum { JNI_REFERENCE_COUNT = 0xff, JNI_REFERENCES_REDIRECTED = 0x10000, MOST_SLOTS = 1 << 17 };

struct listing {
    const struct vm *vm;
    const struct stack_frame *frame;
    struct arena *arena;
    slot_runs runs;
};

static void add_run(struct listing *listing, struct slot_run run)
{
    if (run.types && strlen(run.types) < run.count)
        run.types = nullptr;
    if (run.count)
        PUSH(listing->arena, listing->runs, run);
}

/* None, if damage makes the number absurd. */
static uint32_t slots_between(uint64_t low, uint64_t high)
{
    return (high - low) / SLOT < MOST_SLOTS ? (uint32_t)((high - low) / SLOT) : 0;
}

/* Of the frame's structure, which ends at bp. */
static uint64_t structure_start(const struct vm *vm, const struct stack_frame *frame)
{
    const uint64_t sizes[FRAME_INLINED + 1] = {
        [FRAME_BYTECODE] = frame->called_from_jit ? SIZE_OF(vm, J9SFJ2IFrame) : SIZE_OF(vm, J9SFStackFrame),
        [FRAME_SPECIAL] = SIZE_OF(vm, J9SFSpecialFrame),
        [FRAME_JIT_RESOLVE] = SIZE_OF(vm, J9SFJITResolveFrame),
        [FRAME_METHOD_TYPE] = SIZE_OF(vm, J9SFMethodTypeFrame),
        [FRAME_CALL_IN] = SIZE_OF(vm, J9SFJNICallInFrame),
    };
    return frame->bp + SLOT - (sizes[frame->kind] ?: SIZE_OF(vm, J9SFMethodFrame));
}

static void add_bytecode_slots(struct listing *listing)
{
    const struct stack_frame *frame = listing->frame;
    const struct java_method *method = frame->method;
    const uint32_t index = (uint32_t)frame->bytecode_index, locals = method->argument_slots + method->local_slots;
    const uint64_t start = structure_start(listing->vm, frame);
    const uint32_t pending = slots_between(frame->sp, start);
    if (frame->has_lock_slot)
        add_run(listing, (struct slot_run){AREA_LOCK, frame->bp + SLOT, true, 1, "O"});
    if (locals)
        add_run(listing, (struct slot_run){AREA_LOCALS, frame->arg0, true, locals,
                                           local_slot_types(listing->vm, method, index, listing->arena)});
    if (pending)
        add_run(listing, (struct slot_run){AREA_OPERANDS, start - SLOT, true, pending,
                                           operand_slot_types(listing->vm, method, index, listing->arena)});
}

static void add_jni_references(struct listing *listing, uint64_t first, uint32_t count)
{
    struct reader reader = reader_of(listing->vm->core);
    char *types = ARENA_NEW(listing->arena, char, count + 1);
    for (uint32_t i = 0; i < count; i++)
        types[i] = read_u64(&reader, first + (uint64_t)i * SLOT) & 1 ? 'I' : 'O';
    add_run(listing, (struct slot_run){AREA_JNI_REFERENCES, first, false, count, types});
}

static void add_native_slots(struct listing *listing)
{
    const struct stack_frame *frame = listing->frame;
    const uint32_t below = slots_between(frame->sp, structure_start(listing->vm, frame));
    const bool is_redirected = frame->kind != FRAME_JIT_RESOLVE && (frame->flags & JNI_REFERENCES_REDIRECTED);
    const uint32_t pushes = below - (is_redirected ? (uint32_t)min_u64(frame->flags & JNI_REFERENCE_COUNT, below) : 0);
    char *types = memset(ARENA_NEW(listing->arena, char, pushes + 1), 'O', pushes);
    /* A call-in frame has the result of the call below it, of whatever type. */
    add_run(listing,
            (struct slot_run){AREA_PUSHES, frame->sp, false, pushes, frame->kind == FRAME_CALL_IN ? nullptr : types});
    add_jni_references(listing, frame->sp + (uint64_t)pushes * SLOT, below - pushes);
    if (frame->kind == FRAME_JIT_RESOLVE && HAS(listing->vm, J9SFJITResolveFrame, savedJITException)) {
        const uint64_t slot =
            AT(listing->vm, structure_start(listing->vm, frame), J9SFJITResolveFrame, savedJITException);
        add_run(listing, (struct slot_run){AREA_SAVED_EXCEPTION, slot, false, 1, "O"});
    }
    /* The frame of a JVMTI event keeps the event's references where a method has its arguments. */
    if (!frame->method && frame->kind == FRAME_JNI_NATIVE)
        add_jni_references(listing, frame->bp + SLOT, slots_between(frame->bp, frame->arg0));
    if (frame->method && frame->kind != FRAME_JIT_JNI_CALL)
        add_run(listing, (struct slot_run){AREA_ARGUMENTS, frame->arg0, true, frame->method->argument_slots,
                                           argument_slot_types(frame->method, listing->arena)});
}

static void add_mapped_slots(struct listing *listing, const struct jit_maps *maps, enum slot_area area,
                             uint32_t first_bit, uint32_t count)
{
    struct reader reader = reader_of(listing->vm->core);
    char *types = ARENA_NEW(listing->arena, char, count + 1);
    for (uint32_t i = 0, bit = first_bit; maps->slot_bits && i < count; i++, bit++)
        types[i] = bit < maps->slot_count && (read_u8(&reader, maps->slot_bits + bit / 8) >> bit % 8 & 1) ? 'O' : 'I';
    const struct stack_frame *frame = listing->frame;
    const uint64_t first = jit_mapped_slot(listing->vm, &reader, frame->metadata, frame->bp, first_bit);
    add_run(listing, (struct slot_run){area, first, false, count, reader.status == READ_OK ? types : nullptr});
}

static void add_compiled_slots(struct listing *listing)
{
    const struct vm *vm = listing->vm;
    const struct stack_frame *frame = listing->frame;
    struct reader reader = reader_of(vm->core);
    const struct jit_maps maps = read_jit_maps(vm, &reader, frame->metadata, frame->pc);
    const uint64_t atlas = GET(vm, &reader, frame->metadata, J9JITExceptionTable, gcStackAtlas);
    const uint32_t parameters = (uint16_t)GET(vm, &reader, atlas, J9JITStackAtlas, numberOfParmSlots);
    const uint64_t temporaries = jit_mapped_slot(vm, &reader, frame->metadata, frame->bp, parameters);
    /* A method in its prologue has no frame yet. */
    if (reader.status != READ_OK || frame->bp == frame->sp)
        return;
    add_mapped_slots(listing, &maps, AREA_JIT_ARGUMENTS, 0, parameters);
    add_mapped_slots(listing, &maps, AREA_JIT_TEMPORARIES, parameters, slots_between(temporaries, frame->bp));
}

slot_runs frame_slots(const struct vm *vm, const struct stack_frame *frame, struct arena *arena)
{
    struct listing listing = {vm, frame, arena, {0}};
    if (frame->kind == FRAME_COMPILED)
        add_compiled_slots(&listing);
    else if (frame->kind == FRAME_BYTECODE && frame->method)
        add_bytecode_slots(&listing);
    else if (frame->kind != FRAME_BYTECODE && frame->kind != FRAME_INLINED)
        add_native_slots(&listing);
    return listing.runs;
}
