#include <j9triage/plugin.h>

#include <inttypes.h>

/* The port library puts a J9MemTag before each block, and another after it. */
#define LIVE_HEADER UINT32_C(0xb1234567)
#define FREED_HEADER UINT32_C(0xbadbad67)
#define LIVE_FOOTER UINT32_C(0xb7654321)

static struct j9t_number read_member(struct j9t_context *context, struct j9t_number from, const char *type,
                                     const char *field)
{
    return from.known ? context->core->read_field(context, from.value, type, field) : from;
}

static struct j9t_number find_corrupt_block(struct j9t_context *context)
{
    const struct j9t_number port =
        read_member(context, J9T_KNOWN(context->core->vm_address(context)), "J9JavaVM", "portLibrary");
    return read_member(context, read_member(context, port, "OMRPortLibrary", "portGlobals"), "OMRPortLibraryGlobalData",
                       "corruptedMemoryBlock");
}

/* "unsafe_mem.c:241". Anything else is not shown, since a corrupt tag can point to any text. */
static const char *read_call_site(struct j9t_context *context, struct j9t_number header)
{
    const struct j9t_number address = read_member(context, header, "J9MemTag", "callSite");
    const char *path = address.known ? context->core->read_text(context, address.value) : nullptr;
    if (!j9t_has(path, ".c:") && !j9t_has(path, ".cpp:") && !j9t_has(path, ".hpp:"))
        return nullptr;
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void describe_block(struct j9t_context *context)
{
    const struct j9t_number block = find_corrupt_block(context), tag_size = context->core->size_of(context, "J9MemTag");
    const struct j9t_number header = {block.known && block.value && tag_size.known, block.value - tag_size.value};
    const struct j9t_number eyecatcher = read_member(context, header, "J9MemTag", "eyeCatcher");
    if (!eyecatcher.known)
        return;
    if (eyecatcher.value != LIVE_HEADER) {
        J9T_EVIDENCE(context, "The block at 0x%" PRIx64 " %s.", block.value,
                     eyecatcher.value == FREED_HEADER
                         ? "had been freed already"
                         : "has no header: it was freed already, or came from another allocator, "
                           "or the memory before it was overrun");
        return;
    }
    const struct j9t_number size = read_member(context, header, "J9MemTag", "allocSize");
    const struct j9t_number footer = {size.known, block.value + ((size.value + 7) & ~UINT64_C(7))};
    const struct j9t_number footer_eyecatcher = read_member(context, footer, "J9MemTag", "eyeCatcher");
    const char *site = read_call_site(context, header);
    if (footer_eyecatcher.known)
        J9T_EVIDENCE(context, "The block at 0x%" PRIx64 " has %" PRIu64 " bytes%s%s. %s.", block.value, size.value,
                     site ? ", and was allocated at " : "", site ?: "",
                     footer_eyecatcher.value == LIVE_FOOTER
                         ? "Both eyecatchers are intact, so its padding or another field of a tag is corrupt"
                         : "The tag after it is overwritten, so it was overrun");
}

/* Many bugs end in this one assertion. The code that freed the block distinguishes them. */
static const struct j9t_native_frame *find_freeing_frame(const j9t_native_stack *stack)
{
    J9T_FOR_EACH(frame, *stack)
        if (frame->module && frame->owner != J9T_OWNER_SYSTEM && !j9t_has(frame->module, "j9prt") &&
            !j9t_has(frame->module, "j9trc") && !j9t_has(frame->module, "j9dmp"))
            return frame;
    return nullptr;
}

static void examine(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (!j9t_has(failure->assertion.condition, "memoryCorruptionDetected"))
        return;
    struct j9t_finding *finding = J9T_REPORT(
        context, J9T_CAUSE, J9T_CERTAIN,
        "A block of the JVM's native memory was overrun or freed twice. The JVM detected this while freeing it.");
    J9T_EVIDENCE(context, "The port library's check of the block's tags failed at %s:%" PRIu64 ".",
                 failure->assertion.file, failure->assertion.line.value);
    if (context->core)
        describe_block(context);
    const struct j9t_native_frame *freer = find_freeing_frame(&failure->native_stack);
    if (freer) {
        finding->culprit = freer->symbol ?: freer->module;
        J9T_EVIDENCE(context, "It was being freed by %s, which may not have caused the corruption.",
                     j9t_frame_label(context, freer));
    }
    const struct j9t_java_frame *top = failure->java_stack.items;
    if (failure->java_stack.count && j9t_has(top->class_name, "Unsafe"))
        J9T_ADVISE(context, "The block came from Unsafe or a direct buffer. Look for code that writes past its end, or "
                            "frees it twice.");
    if (!context->core)
        J9T_ADVISE(context, "Run `j9triage CORE` to see the block and the code that was freeing it.");
    J9T_ADVISE(context, "Run with `-Xcheck:memory:quick` and `-Xcheck:jni` to detect the corruption earlier.");
}

static const struct j9t_signature signatures[] = {{
    .id = "port-memory-tag-corruption",
    .title = "Corruption of the JVM's native memory",
    .explanation = "The port library's assertion memoryCorruptionDetected. With a core, it reads the block's tags. "
                   "The C library's own heap checks are another signature.",
    .url = "https://github.com/eclipse-openj9/openj9/issues/16544",
    .specificity = J9T_BY_MESSAGE,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
