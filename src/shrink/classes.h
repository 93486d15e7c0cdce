/* Class names and layouts. Never constant pools, bytecodes, constant values, annotations or statics. */
#pragma once

#include "shrink/context.h"
#include "vm/methods.h"

/* Each takes the address of a J9UTF8 or a J9ROMNameAndSignature, and keeps it if it looks like a name. */
void keep_name(struct shrink_context *context, uint64_t utf8);
void keep_name_and_signature(struct shrink_context *context, uint64_t pair);
/* Its name and superclasses. `class` may be nullptr. */
void keep_class(struct shrink_context *context, const struct java_class *class);
/* The layout of its instances. */
void keep_class_fields(struct shrink_context *context, const struct java_class *class);
/* Its fields, methods and vtable. */
void keep_class_members(struct shrink_context *context, const struct java_class *class);
void keep_method(struct shrink_context *context, const struct java_method *method);
/* What the VM model has come across so far, and so will no longer read. */
void keep_cached_metadata(struct shrink_context *context);
