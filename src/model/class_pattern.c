#include "model/class_pattern.h"

#include <fnmatch.h>
#include <string.h>

const char *compile_class_pattern(const char *text, struct arena *arena)
{
    char *pattern = ARENA_NEW(arena, char, 2 * strlen(text) + 1), *end = pattern;
    for (; *text; text++) {
        /* A bracket belongs to an array's name, and never starts a set of characters. */
        if (*text == '[' || *text == '\\')
            *end++ = '\\';
        *end++ = *text == '.' ? '/' : *text;
    }
    return pattern;
}

static const char *format_source_name(const char *array_name, struct arena *arena)
{
    static const char *const primitives[] = {"Zboolean", "Bbyte", "Cchar",  "Sshort",
                                             "Iint",     "Jlong", "Ffloat", "Ddouble"};
    const size_t dimension_count = strspn(array_name, "[");
    const char *element = array_name + dimension_count;
    const char *name = *element == 'L' ? arena_strndup(arena, element + 1, strcspn(element + 1, ";")) : element;
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (*element == *primitives[i])
            name = primitives[i] + 1;
    char *source_name = ARENA_NEW(arena, char, strlen(name) + 2 * dimension_count + 1);
    char *end = stpcpy(source_name, name);
    for (size_t i = 0; i < dimension_count; i++)
        end = stpcpy(end, "[]");
    return source_name;
}

bool matches_class_pattern(const char *pattern, const char *class_name)
{
    if (fnmatch(pattern, class_name, 0) == 0)
        return true;
    SCOPED(arena_deinit) struct arena scratch = {};
    return *class_name == '[' && fnmatch(pattern, format_source_name(class_name, &scratch), 0) == 0;
}
