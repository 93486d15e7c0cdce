#include "shrink/values.h"

#include "core/peek.h"
#include "native/native.h"
#include "shrink/classes.h"
#include "shrink/objects.h"
#include "vm/jit.h"
#include "vm/objects.h"

#include <ctype.h>
#include <inttypes.h>

enum { MAX_NEAR_DISTANCE = 4096, MARK_MAP_SHIFT = 9 };
/* Linux maps libraries, stacks and malloc's arenas above this. Below it, an int or a phone number is an address too. */
#define HIGH_ADDRESS (UINT64_C(1) << 38)

bool keep_target(struct shrink_context *context, uint64_t value)
{
    struct vm *vm = context->vm;
    if (!vm || value % SLOT || !core_extent_at(context->core, value))
        return false;
    if (is_in_heap(vm, value))
        return keep_object(context, value);
    const struct java_class *class = class_at(vm, value);
    const struct java_method *method = class ? nullptr : method_at(vm, value);
    if (class || method)
        keep_class_members(context, class ?: method->class);
    return class || method || value == vm->address || thread_at(vm, value);
}

static bool is_near(uint64_t value, uint64_t other)
{
    return value - other + MAX_NEAR_DISTANCE < (uint64_t)2 * MAX_NEAR_DISTANCE;
}

static bool is_native_address(const struct shrink_context *context, uint64_t value)
{
    if (native_module_at(context->dump->native, value))
        return true;
    return value >= HIGH_ADDRESS && core_segment_at(context->core, value) &&
           !(context->vm && is_in_heap(context->vm, value));
}

/* It tells nothing that the fault address does not. */
static bool is_near_fault_address(const struct shrink_context *context, uint64_t value)
{
    return context->fault_address.known && is_near(value, context->fault_address.value);
}

static bool is_vm_address(const struct shrink_context *context, uint64_t value)
{
    const struct thread_list *list = vm_threads(context->vm);
    FOR_EACH(thread, list->threads)
        if (value >= thread->java_stack_start && value < thread->java_stack_end && value % SLOT == 0)
            return true;
    return is_in_code_cache(context->vm, value) ||
           (!is_in_heap(context->vm, value) && value % SLOT == 0 && selection_has(&context->selection, value));
}

/* A class taken for an object, and the collector's index of a null object. */
static bool is_known_bug_symptom(const struct vm *vm, uint64_t value)
{
    return value >> 8 == CLASS_EYECATCHER >> 8 || value == -vm->objects.heap_start >> MARK_MAP_SHIFT;
}

/* A low address that a signature has followed, and names in its evidence. */
static bool is_cited_in_evidence(const struct shrink_context *context, uint64_t value)
{
    if (!context->verdict || value % SLOT || !core_extent_at(context->core, value))
        return false;
    const char *text = arena_printf(context->arena, "0x%" PRIx64, value);
    FOR_EACH(finding, context->verdict->findings) {
        FOR_EACH(evidence, finding->evidence) {
            const char *found = strstr(*evidence, text);
            if (found && !isxdigit((unsigned char)found[strlen(text)]))
                return true;
        }
    }
    return false;
}

bool keep_register_value(struct shrink_context *context, uint64_t value)
{
    if (keep_target(context, value) || is_near(value, 0) || is_native_address(context, value) ||
        is_near_fault_address(context, value) || is_cited_in_evidence(context, value))
        return true;
    return context->vm && (is_known_bug_symptom(context->vm, value) || is_vm_address(context, value));
}

static bool is_in_ranges(const byte_ranges *ranges, uint64_t address)
{
    FOR_EACH(range, *ranges)
        if (address - range->address < range->size)
            return true;
    return false;
}

/* On a stack, an int that is stored over half of an old pointer still looks like an address. */
static bool is_nonsensitive_word(struct shrink_context *context, uint64_t address, const byte_ranges *stacks)
{
    const uint64_t word = peek_integer(context->core, address, SLOT);
    return !word || word == UINT64_MAX || keep_target(context, word) ||
           ((is_native_address(context, word) || is_near_fault_address(context, word)) &&
            !is_in_ranges(stacks, address));
}

void keep_nonsensitive_reads(struct shrink_context *context, const byte_ranges *stacks)
{
    /* Keeping one may add others. */
    for (size_t i = 0; i < context->candidates.count; i++) {
        const struct byte_range read = context->candidates.items[i];
        if (selection_has(&context->selection, read.address))
            continue;
        if (context->vm && is_in_heap(context->vm, read.address)) {
            if (read.size == context->vm->objects.reference_size && !keep_object_header(context, read.address))
                keep_reference(context, read.address);
        } else if (read.size == SLOT && is_nonsensitive_word(context, read.address, stacks)) {
            keep_bytes(context, PART_CRASH, read.address, SLOT);
        }
    }
}
