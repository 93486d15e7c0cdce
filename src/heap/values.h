/* Java values in a core as text. They may be secrets. */
#pragma once

#include "vm/objects.h"

/* `type` is a signature letter. */
const char *format_primitive(char type, uint64_t bits, struct arena *arena);
bool is_box_class(const char *class_name);
/* The text of a String in quotes, the value of a box, or the name of an enum constant; nullptr for other objects. */
const char *format_simple_object(struct vm *vm, uint64_t object, size_t max_length, struct arena *arena);
