/* The one syntax of class name patterns: `*` and `?` are wildcards, and a dot stands for a slash. */
#pragma once

#include "util/arena.h"

/* Returns a pattern for matches_class_pattern. */
const char *compile_class_pattern(const char *text, struct arena *arena);

/* An array class matches both as "[Ljava/lang/String;" and as "java/lang/String[]". */
bool matches_class_pattern(const char *pattern, const char *class_name);
