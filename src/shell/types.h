/* The layout's types, as the shell names and shows them. */
#pragma once

#include "shell/shell.h"

/* In any case, with $, :: or __ between the parts of a nested name. nullptr if there is none. */
const struct layout_type *type_spelled(struct shell *shell, const char *name);
/* "!j9class" */
const char *type_command(struct shell *shell, const char *name);
/* The collector's C++ objects name their own class, which may extend the one that a pointer is declared with. */
const struct layout_type *type_at(struct shell *shell, const struct layout_type *declared, uint64_t address);

/* One field of one structure in memory. */
struct member_value {
    const struct layout_field *field;
    struct field_access access;
    struct reader reader;
    uint64_t value;                   /* of an array or a nested structure, its address */
    const struct layout_type *target; /* the structure at `value`, if the field is one or points to one */
};

struct member_value read_member_value(struct shell *shell, const struct layout_type *type,
                                      const struct layout_field *field, uint64_t base);
/* With $ between the parts of a member of a nameless union, as a dot would end it in a path. */
const char *member_name(struct shell *shell, const struct layout_field *field);
/* "struct J9Class* clazz = !j9class 0x0000000000041F00 // java/lang/Class" */
const char *member_text(struct shell *shell, const struct member_value *member);
/* Fails if none of it can be read. */
bool print_struct(struct shell *shell, const struct layout_type *type, uint64_t address);
