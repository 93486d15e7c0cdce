/* !j9object and !fj9object. */
#include "shell/objects.h"

#include "shell/classes.h"
#include "shell/command.h"
#include "shell/java_text.h"
#include "shell/table.h"
#include "vm/objects.h"

#include <ctype.h>

enum { USUAL_ELEMENTS = 16, MOST_ELEMENTS = 1 << 22 };

const struct java_class *take_object(struct shell *shell, uint64_t *address)
{
    const struct java_class *class = object_class(shell->vm, *address);
    const uint64_t current = object_current_address(shell->vm, *address);
    if (!class) {
        refuse_address(shell, *address, "object");
    } else if (current != *address) {
        shell_print_line(shell, "The collector has copied " HEX " to " HEX ".", *address, current);
        *address = current;
    }
    return class;
}

static uint64_t header_flags(const struct vm *vm, uint64_t object)
{
    struct reader reader = reader_of(vm->core);
    return read_integer(&reader, object, vm->objects.reference_size) & HEADER_FLAGS;
}

static void print_field(struct shell *shell, uint64_t object, const struct java_field *field, const char *indent)
{
    const struct object_model *model = &shell->vm->objects;
    const struct java_value value = field_value(shell, object, field);
    const char *text = value.reader.status != READ_OK ? fault_text(shell, &value.reader)
                       : field->is_reference          ? TEXT(shell, "!fj9object " HEX, value.bits >> model->shift)
                                                      : TEXT(shell, "0x%0*" PRIX64, 2 * field->size, value.bits);
    shell_print_line(shell, "%s%s %s = %s (offset = %" PRIu32 ") (%s)%s", indent, field->signature, field->name, text,
                     field->offset - model->reference_size, field->owner->name, field->is_hidden ? " <hidden>" : "");
}

static bool print_instance(struct shell *shell, const struct java_class *class, uint64_t object)
{
    const bool is_string = string_equals(class->name, "java/lang/String");
    const char *indent = is_string ? "" : "\t";
    const struct class_fields *fields = instance_fields(shell->vm, class);
    shell_print_line(shell, "%s " WIDE " {", is_string ? "J9VMJavaLangString at" : "!J9Object", object);
    shell_print_line(shell, "%sstruct J9Class* clazz = !j9class 0x%" PRIX64 " // %s", indent, class->address,
                     class->name);
    shell_print_line(shell, "%sObject flags = 0x%08" PRIX64 ";", indent, header_flags(shell->vm, object));
    FOR_EACH(field, fields->fields)
        if (fields->is_reliable)
            print_field(shell, object, field, indent);
    const char *text = is_string ? java_string(shell->vm, object) : nullptr;
    if (text)
        shell_print_line(shell, "\"%s\"", text);
    else if (is_string)
        shell_print_line(shell,
                         shell->vm->core->is_shrunk ? "<text removed by shrink>" : "<FAULT: the text cannot be read>");
    shell_print_line(shell, "}");
    return check_fields(shell, class, fields);
}

static void print_element(struct shell *shell, const struct java_class *class, uint64_t index,
                          const struct java_value *value)
{
    const uint64_t bits = value->bits;
    shell_printf(shell, "\t[%" PRIu64 "] = ", index);
    if (class->holds_references && !bits)
        shell_print_line(shell, "null");
    else if (class->holds_references)
        shell_print_line(shell, "!fj9object " HEX " = !j9object " HEX, bits >> shell->vm->objects.shift, bits);
    else if (class->element_size == 1)
        shell_print_line(shell, "%3" PRIu64 ", 0x%02" PRIx64, bits, bits);
    else if (value->type == 'C')
        shell_print_line(shell, "%5" PRIu64 ", 0x%04" PRIx64 ", %s", bits, bits, character_text(shell, (uint16_t)bits));
    else if (class->element_size == 2)
        shell_print_line(shell, "%6d, 0x%04" PRIx64, (int16_t)bits, bits);
    else if (class->element_size == 4)
        shell_print_line(shell, "%10" PRId32 ", 0x%08" PRIx64 ", %.8fF", (int32_t)bits, bits, real_of_bits(bits, 4));
    else
        shell_print_line(shell, "%2" PRId64 ", 0x%016" PRIx64 ", %.8fF", (int64_t)bits, bits, real_of_bits(bits, SLOT));
}

/* Where headers have room for it, their last word points to the elements. */
static void print_data_address(struct shell *shell, uint64_t array)
{
    const struct object_model *model = &shell->vm->objects;
    struct reader reader = reader_of(shell->vm->core);
    const bool is_contiguous = read_u32(&reader, array + model->reference_size) != 0;
    if (model->contiguous_header <= 2U * model->reference_size)
        return;
    const uint64_t data =
        read_u64(&reader, array + (is_contiguous ? model->contiguous_header : model->discontiguous_header) - SLOT);
    if (reader.status == READ_OK)
        shell_print_line(shell, "    U_64 DataAddr = %s;", data ? TEXT(shell, WIDE, data) : "NULL");
}

/* `end` is not known if none was given. */
static bool print_array(struct shell *shell, const struct java_class *class, uint64_t array, uint64_t first,
                        struct j9t_number end)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t length = read_array_length(shell->vm, &reader, array);
    const uint64_t stop = min_u64(length, end.known ? end.value : first + USUAL_ELEMENTS);
    if (first > stop && reader.status == READ_OK)
        return SHELL_FAIL(shell, "the range is invalid for an array of %" PRIu64 " elements", length);
    if (stop - first > MOST_ELEMENTS && reader.status == READ_OK)
        return SHELL_FAIL(shell, "at most %d elements are shown at once", MOST_ELEMENTS);
    shell_print_line(shell, "!J9IndexableObject " WIDE " {", array);
    shell_print_line(shell, "    struct J9Class* clazz = !j9arrayclass 0x%" PRIX64 "   // %s", class->address,
                     class->name);
    shell_print_line(shell, "    Object flags = 0x%08" PRIX64 ";", header_flags(shell->vm, array));
    if (reader.status == READ_OK)
        shell_print_line(shell, "    U_32 size = 0x%08" PRIX64 ";", length);
    print_data_address(shell, array);
    for (uint64_t i = first; i < stop && reader.status == READ_OK && should_continue(shell); i++) {
        const struct java_value value = element_value(shell, class, array, i);
        reader = value.reader;
        if (reader.status == READ_OK)
            print_element(shell, class, i, &value);
    }
    if (reader.status != READ_OK)
        shell_print_line(shell, "\t%s", fault_text(shell, &reader));
    else if (first || stop < length)
        shell_print_line(shell, "To print entire range: !j9indexableobject " WIDE " 0 %" PRIu64, array, length);
    shell_print_line(shell, "}");
    return reader.status == READ_REMOVED || check_read(shell, &reader);
}

static bool is_number_at(const struct shell *shell, size_t index)
{
    return word_at(shell, index) && isdigit((unsigned char)*word_at(shell, index));
}

bool print_object(struct shell *shell, uint64_t address)
{
    const struct java_class *class = take_object(shell, &address);
    if (!class || !class->is_array)
        return class && print_instance(shell, class, address);
    uint64_t first = 0;
    struct j9t_number end = {.known = is_number_at(shell, 1) && is_number_at(shell, 2)};
    return (!is_number_at(shell, 1) || address_word(shell, 1, &first)) &&
           (!end.known || address_word(shell, 2, &end.value)) && print_array(shell, class, address, first, end);
}

bool run_j9object(struct shell *shell)
{
    uint64_t address;
    return address_word(shell, 0, &address) && print_object(shell, address);
}

bool run_fj9object(struct shell *shell)
{
    uint64_t reference;
    return address_word(shell, 0, &reference) && print_object(shell, reference << shell->vm->objects.shift);
}

bool run_expand_reference(struct shell *shell)
{
    uint64_t reference;
    if (!address_word(shell, 0, &reference))
        return false;
    shell_print_line(shell, "!fj9object " WIDE " -> !j9object " WIDE, reference, reference << shell->vm->objects.shift);
    return true;
}

bool run_compress_reference(struct shell *shell)
{
    uint64_t address;
    if (!address_word(shell, 0, &address))
        return false;
    shell_print_line(shell, "!j9object " WIDE " -> !fj9object " HEX, address, address >> shell->vm->objects.shift);
    return true;
}
