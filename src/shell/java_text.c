#include "shell/java_text.h"

#include "shell/command.h"
#include "vm/objects.h"
#include "vm/rom.h"

#include <math.h>

const char *modifier_words(struct shell *shell, uint32_t flags, enum flag_owner owner)
{
    enum { OF_ANY = OF_CLASS | OF_FIELD | OF_METHOD };
    static const struct {
        uint32_t flag;
        unsigned owners;
        const char *word;
    } words[] = {
        {0x1, OF_ANY, "public"},
        {0x2, OF_ANY, "private"},
        {0x4, OF_ANY, "protected"},
        {ACC_STATIC, OF_ANY, "static"},
        {ACC_ABSTRACT, OF_CLASS | OF_METHOD, "abstract"},
        {0x10, OF_ANY, "final"},
        {0x40, OF_FIELD, "volatile"},
        {0x80, OF_FIELD, "transient"},
        {ACC_SYNCHRONIZED, OF_METHOD, "synchronized"},
        {ACC_NATIVE, OF_METHOD, "native"},
        {0x800, OF_METHOD, "strictfp"},
        {ACC_INTERFACE, OF_CLASS, "interface"},
    };
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if ((flags & words[i].flag) && (words[i].owners & owner))
            text = TEXT(shell, "%s%s ", text, words[i].word);
    return text;
}

/* Steps over one type of a signature. Classes of java.lang go without their package. */
static const char *next_type_name(struct shell *shell, const char **cursor)
{
    static const char LETTERS[] = "ZBCSIJFDV";
    static const char *const primitives[] = {"boolean", "byte",  "char",   "short", "int",
                                             "long",    "float", "double", "void"};
    const size_t dimensions = strspn(*cursor, "[");
    const char *name = *cursor + dimensions, *letter = *name ? strchr(LETTERS, *name) : nullptr;
    *cursor = *name == 'L' ? strchrnul(name, ';') : name;
    size_t length = (size_t)(*cursor - name);
    *cursor += **cursor != '\0';
    if (*name != 'L') {
        name = letter ? primitives[letter - LETTERS] : "?";
        length = strlen(name);
    } else {
        const size_t skipped = starts_with(name, "Ljava/lang/") ? strlen("Ljava/lang/") : 1;
        name += skipped;
        length -= skipped;
    }
    char *text = memcpy(ARENA_NEW(shell->arena, char, length + 2 * dimensions + 1), name, length);
    for (char *slash = text; (slash = strchr(slash, '/'));)
        *slash = '.';
    for (size_t i = 0; i < 2 * dimensions; i++)
        text[length + i] = "[]"[i % 2];
    return text;
}

const char *method_declaration(struct shell *shell, const char *name, const char *signature)
{
    j9t_texts types = {0};
    size_t size = 1;
    for (signature += *signature == '('; *signature && *signature != ')';)
        size += strlen(*PUSH(shell->arena, types, next_type_name(shell, &signature))) + strlen(", ");
    char *parameters = ARENA_NEW(shell->arena, char, size), *end = parameters;
    FOR_EACH(type, types)
        end = stpcpy(stpcpy(end, type == types.items ? "" : ", "), *type);
    signature += *signature == ')';
    return TEXT(shell, "%s %s(%s)", next_type_name(shell, &signature), name, parameters);
}

const char *field_declaration(struct shell *shell, const struct java_field *field)
{
    const char *signature = field->signature;
    return TEXT(shell, "%s%s %s", modifier_words(shell, field->modifiers, OF_FIELD), next_type_name(shell, &signature),
                field->name);
}

struct java_value field_value(struct shell *shell, uint64_t base, const struct java_field *field)
{
    struct java_value value = {.type = *field->signature, .reader = reader_of(shell->vm->core)};
    value.bits = field->modifiers & ACC_STATIC ? read_integer(&value.reader, base + field->offset, field->size)
                                               : read_java_field(shell->vm, &value.reader, base, field);
    return value;
}

struct java_value element_value(struct shell *shell, const struct java_class *class, uint64_t array, uint64_t index)
{
    struct java_value value = {.type = (char)(class->holds_references ? 'L' : class->name[1]),
                               .reader = reader_of(shell->vm->core)};
    if (!class->element_size)
        reader_fail(&value.reader, READ_INVALID, class->address);
    else
        value.bits = read_array_run(shell->vm, &value.reader, array, class->element_size, index).address;
    if (value.reader.status == READ_OK)
        value.bits = class->holds_references ? read_reference(shell->vm, &value.reader, value.bits)
                                             : read_integer(&value.reader, value.bits, class->element_size);
    return value;
}

uint64_t statics_of(struct shell *shell, const struct java_class *class)
{
    struct reader reader = reader_of(shell->vm->core);
    return GET(shell->vm, &reader, class->address, J9Class, ramStatics);
}

bool is_reference_value(const struct java_value *value)
{
    return value->type == 'L' || value->type == '[';
}

static const char *reference_text(struct shell *shell, uint64_t object)
{
    const char *text = object ? java_string(shell->vm, object) : nullptr;
    return !object ? "null"
           : text  ? TEXT(shell, "\"%s\" @ " HEX, text, object)
                   : TEXT(shell, "<object> @ " HEX, object);
}

const char *real_text(struct shell *shell, uint64_t bits, bool is_float)
{
    const double number = real_of_bits(bits, is_float ? sizeof(float) : sizeof(double));
    if (!isfinite(number))
        return isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
    const char *text = nullptr;
    for (int digits = 6;
         digits <= 17 && (!text || (is_float ? strtof(text, nullptr) : strtod(text, nullptr)) != number); digits++)
        text = TEXT(shell, "%.*g", digits, number);
    return strpbrk(text, ".e") ? text : TEXT(shell, "%s.0", text);
}

const char *character_text(struct shell *shell, uint16_t unit)
{
    return unit ? TEXT(shell, "'%s'", utf16_to_utf8(shell->arena, &unit, 1)) : "'\\x00'";
}

const char *value_text(struct shell *shell, const struct java_value *value)
{
    if (value->reader.status != READ_OK)
        return fault_text(shell, &value->reader);
    if (is_reference_value(value))
        return reference_text(shell, value->bits);
    const uint64_t sign = UINT64_C(1) << (8 * (primitive_size(value->type) ?: SLOT) - 1),
                   bits = value->bits & (2 * sign - 1);
    switch (value->type) {
    case 'Z':
        return bits ? "true" : "false";
    case 'C':
        return TEXT(shell, "%s (" HEX ")", character_text(shell, (uint16_t)bits), bits);
    case 'F':
    case 'D':
        return TEXT(shell, "%s (" HEX ")", real_text(shell, bits, value->type == 'F'), bits);
    default:
        return TEXT(shell, "%" PRId64 " (" HEX ")", (int64_t)((bits ^ sign) - sign), bits);
    }
}
