#include "vm/objects.h"

#include "util/text.h"

#include <inttypes.h>

enum { LONGEST_STRING = 1 << 16, LARGEST_SHIFT = 8, LARGEST_ARRAY_HEADER = 64 };

static void read_array_headers(const struct vm *vm, struct reader *reader, struct object_model *model)
{
    uint64_t contiguous = GET_OR_0(vm, reader, vm->address, J9JavaVM, contiguousIndexableHeaderSize);
    uint64_t discontiguous = GET_OR_0(vm, reader, vm->address, J9JavaVM, discontiguousIndexableHeaderSize);
    if (!contiguous) {
        contiguous = model->compressed ? SIZE_OF(vm, J9IndexableObjectContiguousCompressed)
                                       : SIZE_OF(vm, J9IndexableObjectContiguousFull);
        discontiguous = model->compressed ? SIZE_OF(vm, J9IndexableObjectDiscontiguousCompressed)
                                          : SIZE_OF(vm, J9IndexableObjectDiscontiguousFull);
    }
    model->contiguous_header = (uint32_t)(contiguous ?: SIZE_OF(vm, J9IndexableObjectContiguous));
    model->discontiguous_header = (uint32_t)(discontiguous ?: SIZE_OF(vm, J9IndexableObjectDiscontiguous));
}

bool read_object_model(struct vm *vm, struct error *error)
{
    struct object_model *model = &vm->objects;
    struct reader reader = reader_of(vm->core);
    if (VALUE_OF(vm, MIXED_REFERENCE_MODE) && HAS(vm, J9JavaVM, extendedRuntimeFlags2))
        model->compressed = GET(vm, &reader, vm->address, J9JavaVM, extendedRuntimeFlags2) &
                            VALUE_OF(vm, J9_EXTENDED_RUNTIME2_COMPRESS_OBJECT_REFERENCES);
    else
        model->compressed = VALUE_OF(vm, J9VM_GC_COMPRESSED_POINTERS) || VALUE_OF(vm, gc_compressedPointers);
    model->reference_size = model->compressed ? 4 : 8;
    const uint64_t shift = model->compressed ? GET(vm, &reader, vm->address, J9JavaVM, compressedPointersShift) : 0;
    const uint64_t omr = GET(vm, &reader, vm->address, J9JavaVM, omrVM);
    const uint64_t policy = GET(vm, &reader, omr, OMR_VM, gcPolicy);
    /* It is still 0 if the JVM died before it had a heap. */
    const uint64_t alignment = GET(vm, &reader, omr, OMR_VM, _objectAlignmentInBytes) ?: SLOT;
    model->shift = (uint8_t)shift;
    model->policy = policy <= GC_NOGC ? (enum gc_policy)policy : GC_UNKNOWN;
    model->alignment = (uint32_t)alignment;
    model->leaf_size = GET_OR_0(vm, &reader, vm->address, J9JavaVM, arrayletLeafSize);
    read_array_headers(vm, &reader, model);
    if (shift > LARGEST_SHIFT || alignment < SLOT || alignment > 1 << LARGEST_SHIFT || (alignment & (alignment - 1)) ||
        model->contiguous_header - 8 > LARGEST_ARRAY_HEADER || model->discontiguous_header - 8 > LARGEST_ARRAY_HEADER)
        reader_fail(&reader, READ_INVALID, vm->address);
    if (reader.status != READ_OK)
        return FAIL(error, ERROR_CORRUPT, "the JVM's object model cannot be read: %s",
                    reader_failure(&reader, vm->arena));
    const uint64_t extensions = GET(vm, &reader, vm->address, J9JavaVM, gcExtensions);
    const uint64_t heap = GET(vm, &reader, extensions, MM_GCExtensionsBase, heap);
    const uint64_t memory = AT(vm, heap, MM_HeapVirtualMemory, _vmemHandle);
    model->heap_start = GET(vm, &reader, memory, MM_MemoryHandle, _memoryBase);
    model->heap_end = GET(vm, &reader, memory, MM_MemoryHandle, _memoryTop);
    model->off_heap = model->policy == GC_BALANCED &&
                      GET_OR_0(vm, &reader, extensions, MM_GCExtensionsBase, isVirtualLargeObjectHeapEnabled);
    return true;
}

uint32_t primitive_size(char letter)
{
    static const char letters[] = "ZBCSIFJD";
    const char *found = letter ? strchr(letters, letter) : nullptr;
    return found ? 1U << (found - letters) / 2 : 0;
}

uint64_t object_current_address(const struct vm *vm, uint64_t object)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t header = read_integer(&reader, object, vm->objects.reference_size);
    /* With the hole bit as well, the object is forwarded to itself. */
    if ((header & (HEADER_FORWARDED | HEADER_HOLE)) != HEADER_FORWARDED)
        return object;
    const uint64_t high_half = vm->objects.compressed ? read_u32(&reader, object + 4) : 0;
    return (high_half << 32 | header) & ~UINT64_C(7);
}

const struct java_class *object_class(struct vm *vm, uint64_t object)
{
    if (!object || object % SLOT)
        return nullptr;
    struct reader reader = reader_of(vm->core);
    const uint64_t header = read_integer(&reader, object_current_address(vm, object), vm->objects.reference_size);
    if ((header & (HEADER_FORWARDED | HEADER_HOLE)) == HEADER_HOLE)
        return nullptr;
    return class_at(vm, header & ~(uint64_t)HEADER_FLAGS);
}

uint64_t read_java_field(const struct vm *vm, struct reader *reader, uint64_t object, const struct java_field *field)
{
    const uint64_t slot = object + field->offset;
    return field->is_reference ? read_reference(vm, reader, slot) : read_integer(reader, slot, field->size);
}

struct j9t_number object_value(struct vm *vm, uint64_t object, const char *field)
{
    const struct java_class *class = object_class(vm, object);
    const struct java_field *found = class ? find_field(instance_fields(vm, class), field) : nullptr;
    struct reader reader = reader_of(vm->core);
    const uint64_t value = found ? read_java_field(vm, &reader, object_current_address(vm, object), found) : 0;
    return (struct j9t_number){found && reader.status == READ_OK, value};
}

uint64_t object_reference(struct vm *vm, uint64_t object, const char *field)
{
    return object_value(vm, object, field).value;
}

uint32_t read_array_length(const struct vm *vm, struct reader *reader, uint64_t array)
{
    const uint64_t length = array + vm->objects.reference_size;
    return read_u32(reader, length) ?: read_u32(reader, length + 4);
}

struct element_run read_array_run(const struct vm *vm, struct reader *reader, uint64_t array, uint32_t element_size,
                                  uint64_t first_index)
{
    const struct object_model *model = &vm->objects;
    const uint64_t length = read_array_length(vm, reader, array);
    const uint64_t offset = first_index * element_size;
    if (first_index >= length || !element_size)
        return (struct element_run){0};
    struct element_run run = {.count = length - first_index};
    if (read_u32(reader, array + model->reference_size)) {
        const uint64_t header_end = array + model->contiguous_header;
        run.address = (model->off_heap ? read_u64(reader, header_end - SLOT) : header_end) + offset;
    } else if (model->leaf_size >= SLOT && (model->leaf_size & (model->leaf_size - 1)) == 0) {
        const uint64_t slot = array + model->discontiguous_header + offset / model->leaf_size * model->reference_size;
        run.address = read_reference(vm, reader, slot) + offset % model->leaf_size;
        run.count = min_u64(run.count, (model->leaf_size - offset % model->leaf_size) / element_size);
    } else {
        reader_fail(reader, READ_INVALID, array);
    }
    return reader->status == READ_OK ? run : (struct element_run){0};
}

bool measure_string(struct vm *vm, uint64_t string, uint64_t bytes, uint64_t *count_ret, uint32_t *width_ret)
{
    const struct j9t_number coder = object_value(vm, string, "coder");
    const struct j9t_number count = object_value(vm, string, "count");
    if (coder.known) {
        *width_ret = coder.value ? 2 : 1;
        *count_ret = bytes / *width_ret;
        return true;
    }
    /* Java 8 packs Latin-1 into its char array unless the count's sign bit is set. */
    const struct java_class *class = object_class(vm, string);
    const bool packs =
        static_value(vm, class, "COMPACT_STRINGS").value || static_value(vm, class, "enableCompression").value;
    *width_ret = packs && count.value <= INT32_MAX ? 1 : 2;
    *count_ret = count.value & INT32_MAX;
    return count.known && *count_ret * *width_ret <= bytes;
}

const char *java_string(struct vm *vm, uint64_t object)
{
    const struct java_class *class = object_class(vm, object);
    if (!class || !string_equals(class->name, "java/lang/String"))
        return nullptr;
    const uint64_t array = object_current_address(vm, object_reference(vm, object, "value"));
    const struct java_class *array_class = object_class(vm, array);
    const uint32_t element_size = array_class ? array_class->element_size : 0;
    struct reader reader = reader_of(vm->core);
    uint64_t count;
    uint32_t width;
    if (!element_size ||
        !measure_string(vm, object, (uint64_t)read_array_length(vm, &reader, array) * element_size, &count, &width))
        return nullptr;
    count = min_u64(count, LONGEST_STRING);
    SCOPED(arena_deinit) struct arena scratch = {0};
    uint16_t *units = ARENA_NEW(&scratch, uint16_t, count + 1);
    for (uint64_t i = 0; i < count;) {
        const struct element_run run = read_array_run(vm, &reader, array, element_size, i * width / element_size);
        const uint64_t in_run = min_u64(run.count * element_size / width, count - i);
        const uint8_t *bytes = in_run ? read_span(&reader, run.address, in_run * width) : nullptr;
        if (!bytes)
            return nullptr;
        for (uint64_t j = 0; j < in_run; j++)
            units[i++] = (uint16_t)decode_integer(bytes + j * width, width, vm->core->big_endian);
    }
    return reader.status == READ_OK ? utf16_to_utf8(vm->arena, units, count) : nullptr;
}

const char *object_label(struct vm *vm, uint64_t object)
{
    const struct java_class *class = object_class(vm, object);
    const bool is_class_object = class && string_equals(class->name, "java/lang/Class");
    const struct java_class *meant = is_class_object ? class_at(vm, object_value(vm, object, "vmRef").value) : nullptr;
    if (meant)
        return arena_printf(vm->arena, "class %s@0x%" PRIx64, meant->name, object);
    return arena_printf(vm->arena, "%s@0x%" PRIx64, class ? class->name : "?", object);
}
