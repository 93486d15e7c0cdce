#include "shrink/crash.h"

#include "core/peek.h"
#include "core/signals.h"
#include "model/oom_message.h"
#include "shrink/image.h"
#include "shrink/native.h"
#include "shrink/objects.h"
#include "shrink/structures.h"
#include "shrink/values.h"
#include "util/text.h"
#include "vm/objects.h"

static bool is_in_list(const char *text, size_t length, const char *const *list)
{
    while (*list && !(strlen(*list) == length && strncasecmp(text, *list, length) == 0))
        list++;
    return *list != nullptr;
}

/* One NAME=HEX of the JVM's text. What is left of a register with data in it is no such pair, and so no value. */
static void filter_pair(struct shrink_context *context, FILE *out, const char *pair, size_t length)
{
    static const char *const statuses[] = {"J9Generic_Signal_Number",
                                           "Signal_Number",
                                           "Error_Value",
                                           "Signal_Code",
                                           "EFlags",
                                           "PSTATE",
                                           "MSR",
                                           "CCR",
                                           "DSISR",
                                           nullptr};
    const size_t name = strcspn(pair, "=");
    if (name + 1 >= length || strspn(pair + name + 1, "0123456789abcdefABCDEF") != length - name - 1)
        return;
    if (is_in_list(pair, name, statuses) || (length - name - 1 <= 2 * sizeof(uint64_t) &&
                                             keep_register_value(context, strtoull(pair + name + 1, nullptr, 16))))
        fprintf(out, "%.*s", (int)length, pair);
    else
        fprintf(out, "%.*s:removed", (int)name, pair);
}

static void filter_line(struct shrink_context *context, FILE *out, const char *line)
{
    static const char *const names[] = {"Module", "Symbol", "Compiled_method", "Method_being_compiled", nullptr};
    /* Vector and floating-point registers, which copy strings, are followed by their values as numbers. */
    if (string_contains(line, "(f:") || strncasecmp(line + 1, "mm", 2) == 0)
        return;
    if (is_in_list(line, strcspn(line, "="), names)) {
        fputs(line, out);
    } else {
        for (const char *pair = line; *pair;) {
            const size_t length = strcspn(pair, " ");
            filter_pair(context, out, pair, length);
            pair += length;
            if (*pair)
                putc(*pair++, out);
        }
    }
    putc('\n', out);
}

static void keep_crash_text(struct shrink_context *context, uint64_t address)
{
    char *rest = arena_strdup(context->arena, peek_c_string(context, address));
    char *filtered = nullptr;
    size_t size;
    FILE *out = string_contains(rest, "Signal_Number=") ? open_memstream(&filtered, &size) : nullptr;
    if (!out)
        return;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            filter_line(context, out, line);
    if (fclose(out) == 0)
        rewrite_c_string(context, PART_CRASH, address, filtered);
    free(filtered);
}

static void keep_signal_record(struct shrink_context *context, const struct crash *crash)
{
    const uint64_t record = READ_FIELD(context, context->vm->ras, J9RAS, crashInfo);
    const uint64_t info = crash->thread ? READ_FIELD(context, crash->thread->address, J9VMThread, gpInfo) : 0;
    keep_known_fields(context, PART_CRASH, "J9RASCrashInfo", record);
    keep_crash_text(context, READ_FIELD(context, record, J9RASCrashInfo, gpInfo));
    const uint64_t address = READ_FIELD(context, info, OMRUnixSignalInfo, sigInfo);
    struct reader reader = reader_of(context->core);
    struct signal_info signal;
    if (!record || !read_signal_info(&reader, address, &signal) || signal.number != crash->signal.number)
        return;
    keep_known_fields(context, PART_CRASH, "OMRUnixSignalInfo", info);
    keep_bytes(context, PART_CRASH, AT(context->vm, info, OMRUnixSignalInfo, platformSignalInfo), SLOT);
    struct signal_frame frame = {.ucontext =
                                     read_u64(&reader, AT(context->vm, info, OMRUnixSignalInfo, platformSignalInfo))};
    const uint8_t pc = context->core->cpu->pc;
    if (read_ucontext(&reader, frame.ucontext, &frame.registers) &&
        frame.registers.value[pc] == crash->registers.value[pc])
        keep_ucontext(context, &frame);
    uint8_t bytes[SIGNAL_INFO_SIZE];
    if (signal.address.known && !context->fault_address.known)
        return;
    encode_signal_info(&signal, context->core->big_endian, bytes);
    selection_add(&context->selection, PART_CRASH, address, bytes, sizeof bytes);
}

/* An application can start its own message like one of the JVM's, so all of it has to match. */
static bool is_exact_jvm_message(const char *message, struct arena *arena)
{
    return message && string_equals(parse_oom_message(arena, message), message);
}

static void keep_exception(struct shrink_context *context, uint64_t exception)
{
    struct vm *vm = context->vm;
    if (!keep_object(context, exception))
        return;
    const uint64_t message = object_reference(vm, exception, "detailMessage");
    const uint64_t heap_message = READ_FIELD(context, vm->address, J9JavaVM, heapOOMStringRef);
    if (keep_object_header(context, peek_integer(context->core, heap_message, SLOT)))
        keep_bytes(context, PART_CRASH, heap_message, SLOT);
    if (string_equals(object_class(vm, exception)->name, "java/lang/OutOfMemoryError") &&
        is_exact_jvm_message(java_string(vm, message), vm->arena))
        keep_java_string(context, PART_CRASH, message);
}

/* An event's detail is the class of its exception. Other events' details are whatever the caller gave. */
static void keep_event(struct shrink_context *context, const struct crash *crash)
{
    const uint64_t data = READ_FIELD(context, crash->context, J9RASdumpContext, eventData);
    keep_known_fields(context, PART_CRASH, "J9RASdumpContext", crash->context);
    const struct java_class *class = object_class(context->vm, crash->exception);
    if (!crash->detail && !READ_FIELD(context, data, J9RASdumpEventData, exceptionRef))
        keep_known_fields(context, PART_CRASH, "J9RASdumpEventData", data);
    if (!crash->detail ||
        !(class ? starts_with(crash->detail, class->name) : find_class(context->vm, crash->detail) != nullptr))
        return;
    keep_known_fields(context, PART_CRASH, "J9RASdumpEventData", data);
    keep_bytes(context, PART_CRASH, READ_FIELD(context, data, J9RASdumpEventData, detailData), strlen(crash->detail));
    if (class)
        keep_bytes(context, PART_CRASH, READ_FIELD(context, data, J9RASdumpEventData, exceptionRef), SLOT);
    keep_exception(context, crash->exception);
}

/* The analysis read glibc's abort message, which follows the size of its mapping. */
static void keep_abort_message(struct shrink_context *context, const char *message)
{
    const char *line = message ? arena_printf(context->arena, "%s\n", message) : nullptr;
    FOR_EACH(read, context->candidates)
        if (line && read->size == strlen(line) + 1 && string_equals(peek_c_string(context, read->address), line))
            keep_bytes(context, PART_CRASH, read->address - sizeof(uint32_t), sizeof(uint32_t) + read->size);
}

void keep_crash(struct shrink_context *context, const struct crash *crash, const struct j9t_failure *failure)
{
    keep_abort_message(context, failure->abort_message);
    if (!context->vm)
        return;
    keep_signal_record(context, crash);
    keep_event(context, crash);
}
