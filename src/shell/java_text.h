/* Classes, members and values in Java's own notation, as `info class` and `x/j` show them. */
#pragma once

#include "shell/shell.h"
#include "vm/java_fields.h"

enum flag_owner { OF_CLASS = 1, OF_FIELD = 2, OF_METHOD = 4 };

/* "private static final ", each word with a space after it. */
const char *modifier_words(struct shell *shell, uint32_t flags, enum flag_owner owner);
/* "void park(boolean, long)" */
const char *method_declaration(struct shell *shell, const char *name, const char *signature);
/* "static final String[] greetings" */
const char *field_declaration(struct shell *shell, const struct java_field *field);

/* What a field or an element holds. The bits of a reference are a full address. */
struct java_value {
    char type; /* the first letter of its signature */
    uint64_t bits;
    struct reader reader;
};

/* `base` is the object, or for a static field its class's ramStatics. */
struct java_value field_value(struct shell *shell, uint64_t base, const struct java_field *field);
struct java_value element_value(struct shell *shell, const struct java_class *class, uint64_t array, uint64_t index);
uint64_t statics_of(struct shell *shell, const struct java_class *class);
bool is_reference_value(const struct java_value *value);
/* With as many digits as it takes to read back as the same number. */
const char *real_text(struct shell *shell, uint64_t bits, bool is_float);
/* "'a'" */
const char *character_text(struct shell *shell, uint16_t unit);
/* `12345 (0x3039)`, `"main" @ 0xfc286ba8`, `<object> @ 0xfc282a48` */
const char *value_text(struct shell *shell, const struct java_value *value);
