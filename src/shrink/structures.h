/* Keeps the scalar fields of C structures. Padding and inline buffers may hold stale data from malloc. */
#pragma once

#include "shrink/context.h"

void keep_structure(struct shrink_context *context, enum part part, const char *type, uint64_t address);
/* Only the fields of fields.def: for a structure whose other fields may never have been set. */
void keep_known_fields(struct shrink_context *context, enum part part, const char *type, uint64_t address);
/* A field's value, or 0. */
uint64_t read_field_or_zero(const struct shrink_context *context, uint64_t base, enum field_id field);
/* A field that only jdmpview reads, and that fields.def therefore lacks. */
struct field_access find_named_field(const struct shrink_context *context, const char *type, const char *field);
uint64_t read_named_field(const struct shrink_context *context, uint64_t base, const char *type, const char *field);
#define READ_FIELD(context, base, type, name) read_field_or_zero(context, base, FIELD_##type##_##name)
