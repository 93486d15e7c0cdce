#include "shrink/class_list.h"

#include "core/peek.h"
#include "shrink/classes.h"
#include "shrink/objects.h"
#include "shrink/structures.h"
#include "util/text.h"
#include "vm/containers.h"
#include "vm/objects.h"

/* A path, unless it is part of a URL, which may hold a password or a token. */
static void keep_code_source(struct shrink_context *context, const struct java_class *class)
{
    static const char *const protocols[] = {"file", "jar", "jrt"};
    const uint64_t domain = keep_field_object(context, class->class_object, "protectionDomain");
    const uint64_t url = keep_field_object(context, keep_field_object(context, domain, "codesource"), "location");
    if (!url || !map_add(&context->classes, url))
        return;
    const char *protocol = java_string(context->vm, object_reference(context->vm, url, "protocol"));
    const char *path = java_string(context->vm, object_reference(context->vm, url, "path"));
    if (!path || strpbrk(path, "@?;") || string_contains(path, "://"))
        return;
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        if (string_equals(protocol, protocols[i])) {
            keep_java_string(context, PART_LIBRARIES, keep_field_object(context, url, "protocol"));
            keep_java_string(context, PART_LIBRARIES, keep_field_object(context, url, "path"));
        }
    }
}

static void keep_module(struct shrink_context *context, uint64_t module)
{
    const uint64_t name = READ_FIELD(context, module, J9Module, moduleName);
    if (!name || !map_add(&context->classes, module))
        return;
    keep_known_fields(context, PART_CLASSES, "J9Module", module);
    if (VALUE_OF(context->vm, J9_MODULE_NAME_IS_J9UTF8))
        keep_name(context, name);
    else
        keep_java_string(context, PART_CLASSES, name);
}

static void keep_hidden_shape(struct shrink_context *context, uint64_t shape)
{
    keep_known_fields(context, PART_CLASSES, "J9ROMFieldShape", shape);
    keep_name_and_signature(context, AT(context->vm, shape, J9ROMFieldShape, nameAndSignature));
}

static void keep_hidden_fields(struct shrink_context *context)
{
    const uint64_t vm = context->vm->address;
    struct reader reader = reader_of(context->core);
    uint64_t hidden = READ_FIELD(context, vm, J9JavaVM, hiddenInstanceFields);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, hidden);
         hidden = READ_FIELD(context, hidden, J9HiddenInstanceField, next)) {
        keep_structure(context, PART_CLASSES, "J9HiddenInstanceField", hidden);
        keep_name(context, READ_FIELD(context, hidden, J9HiddenInstanceField, className));
        keep_hidden_shape(context, READ_FIELD(context, hidden, J9HiddenInstanceField, shape));
    }
    keep_hidden_shape(context, read_named_field(context, vm, "J9JavaVM", "hiddenLockwordFieldShape"));
    keep_hidden_shape(context, read_named_field(context, vm, "J9JavaVM", "hiddenFinalizeLinkFieldShape"));
}

void keep_all_classes(struct shrink_context *context)
{
    struct vm *vm = context->vm;
    start_recording(context);
    const struct class_list *list = vm_classes(vm);
    const byte_ranges reads = stop_recording(context);
    /* Each segment starts with a link to its newest class. */
    FOR_EACH(read, reads) {
        const uint64_t word = read->size == SLOT ? peek_integer(context->core, read->address, SLOT) : 1;
        if (!word || class_at(vm, word))
            keep_bytes(context, PART_CLASSES, read->address, SLOT);
    }
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(vm, listed->address);
        keep_class(context, class);
        if (!class || class->is_dying)
            continue;
        keep_module(context, READ_FIELD(context, class->address, J9Class, module));
        keep_code_source(context, class);
    }
    keep_hidden_fields(context);
    /* A descriptor is checked against this class, which a list that is truncated may not reach. */
    keep_class(context, class_at(vm, READ_FIELD(context, vm->address, J9JavaVM, voidReflectClass)));
}
