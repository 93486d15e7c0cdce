#include "extract/native_failure.h"

#include "core/peek.h"
#include "dump/native_stack.h"
#include "extract/fault_code.h"
#include "native/native.h"
#include "util/text.h"
#include "vm/threads.h"

#include <string.h>

static constexpr size_t MAX_DUMP_FRAME_DEPTH = 96;
static constexpr size_t MAX_ABORT_MESSAGE_LENGTH = 1024;
static constexpr uint32_t PAGE_BYTES = 4096;
static constexpr uint64_t MAX_LIBC_DATA_SIZE = 256 << 10;

/* The frames that an event passes through on its way to the dump library. */
static bool is_event_dispatch_frame(const struct j9t_native_frame *frame)
{
    return starts_with(frame->module, "libj9trc") || starts_with(frame->module, "libj9hookable") ||
           starts_with(frame->module, "libj9prt");
}

static void remove_dump_frames(j9t_native_stack *stack)
{
    size_t dropped = 0;
    for (size_t i = 0; i < min_u64(stack->count, MAX_DUMP_FRAME_DEPTH); i++)
        if (starts_with(stack->items[i].module, "libj9dmp"))
            dropped = i + 1;
    if (!dropped)
        return;
    while (dropped < stack->count && is_event_dispatch_frame(&stack->items[dropped]))
        dropped++;
    stack->count -= dropped;
    memmove(stack->items, stack->items + dropped, stack->count * sizeof *stack->items);
}

/* glibc maps separate pages for the message, and puts their size before the text. */
static const char *read_abort_page(struct dump *dump, uint64_t address)
{
    const struct segment *segment = address % PAGE_BYTES ? nullptr : core_segment_at(&dump->core, address);
    if (!segment || core_mapping_at(&dump->core, address))
        return nullptr;
    struct reader reader = reader_of(&dump->core);
    const uint32_t size = read_u32(&reader, address);
    if (!size || size % PAGE_BYTES || size > 16 * PAGE_BYTES)
        return nullptr;
    char *text = read_c_string(&reader, address + sizeof size, MAX_ABORT_MESSAGE_LENGTH, &dump->arena);
    if (!text || !ends_with(text, "\n"))
        return nullptr;
    text[strlen(text) - 1] = '\0';
    return text;
}

/* The variable is __abort_msg, but the core often lacks the symbols. No other word of libc's points to such a page. */
static const char *find_abort_message(struct dump *dump, const struct module *libc)
{
    const struct core *core = &dump->core;
    struct reader reader = reader_of(core);
    const uint64_t size = min_u64(libc->end - libc->base, MAX_LIBC_DATA_SIZE);
    for (uint64_t slot = libc->end - 8; libc->end - slot <= size && !native_is_code(dump->native, slot); slot -= 8) {
        const uint64_t word = peek_integer(core, slot, 8);
        const char *message = word ? read_abort_page(dump, word) : nullptr;
        if (message && read_u64(&reader, slot))
            return message;
    }
    return nullptr;
}

static const char *read_abort_message(struct dump *dump)
{
    for (size_t i = 0; i < native_module_count(dump->native); i++) {
        const struct module *module = native_module(dump->native, i);
        if (starts_with(module->name, "libc.so") || starts_with(module->name, "libc-2."))
            return find_abort_message(dump, module);
    }
    return nullptr;
}

static void resolve_fault_addresses(struct dump *dump, struct j9t_failure *failure)
{
    const struct module *module = failure->pc.known ? native_module_at(dump->native, failure->pc.value) : nullptr;
    if (module) {
        failure->module = module->name;
        failure->module_path = module->path;
        failure->module_offset = J9T_KNOWN(failure->pc.value - module->base);
    }
    const uint64_t address = failure->fault_address.value;
    const struct file_mapping *file = failure->fault_address.known ? core_mapping_at(&dump->core, address) : nullptr;
    if (file) {
        failure->fault_file = convert_to_utf8(&dump->arena, file->path, strlen(file->path));
        failure->fault_file_offset = J9T_KNOWN(file->file_offset + (address - file->start));
    }
}

/* Names the first library whose frames had to be guessed at because neither the core nor a file has its code. */
static void report_missing_code(struct dump *dump, const j9t_native_stack *stack)
{
    for (size_t i = 0; i + 1 < stack->count && !dump->core.is_shrunk; i++) {
        const struct j9t_native_frame *frame = &stack->items[i];
        if (frame->module && frame[1].trust == J9T_TRUST_SCAN && !native_has_code(dump->native, frame->pc.value)) {
            report_warning(
                &dump->diagnostics, "library-missing",
                "The core lacks the code of %s, so the native frames after it are guesses. Give the same build "
                "with %s.",
                frame->module, frame->owner == J9T_OWNER_JDK ? "--jdk" : "--sysroot");
            return;
        }
    }
}

void extract_native_failure(struct dump *dump, const struct registers *registers, struct j9t_failure *failure)
{
    resolve_fault_addresses(dump, failure);
    const struct vm_thread *thread = dump->vm ? thread_at(dump->vm, failure->thread.address.value) : nullptr;
    failure->native_stack = unwind_thread_stack(dump, registers, thread);
    if (!failure->signal)
        remove_dump_frames(&failure->native_stack);
    report_missing_code(dump, &failure->native_stack);
    if (string_equals(failure->signal, "SIGABRT"))
        failure->abort_message = read_abort_message(dump);
    extract_fault_code(dump, registers, failure);
}
