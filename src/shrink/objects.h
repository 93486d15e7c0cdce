/* An object's class and references, without its data. Functions return false if `object` is not one. */
#pragma once

#include "shrink/context.h"

bool keep_object_header(struct shrink_context *context, uint64_t object);
/* With its lock word and reference fields, and never a primitive field or an element. */
bool keep_object(struct shrink_context *context, uint64_t object);
/* A reference in an object, if it is null or leads to an object or a class. */
void keep_reference(struct shrink_context *context, uint64_t slot);
/* The object in a field, with the reference to it. 0 if there is none. */
uint64_t keep_field_object(struct shrink_context *context, uint64_t object, const char *field);
/* For the few Strings that are names. */
void keep_java_string(struct shrink_context *context, enum part part, uint64_t string);
