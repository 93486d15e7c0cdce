#include "logs/jvm_options.h"

#include "model/library_owner.h"
#include "model/redaction.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

static const char *full_library_path(struct arena *arena, const char *path, const char *os)
{
    const char *name = get_base_name(path);
    if (string_contains(name, ".") || !os)
        return arena_strdup(arena, path);
    if (string_equals(os, "Windows"))
        return arena_printf(arena, "%s.dll", path);
    return arena_printf(arena, "%.*slib%s.%s", (int)(name - path), path, name,
                        string_equals(os, "macOS") ? "dylib" : "so");
}

void add_library(struct arena *arena, struct j9t_vm *vm, const char *path, bool is_agent)
{
    path = full_library_path(arena, path, vm->os);
    const char *name = get_base_name(path);
    if (!*name)
        return;
    FOR_EACH(library, vm->libraries) {
        if (string_equals(library->name, name)) {
            library->is_agent |= is_agent;
            library->path = library->path || name == path ? library->path : path;
            return;
        }
    }
    PUSH(arena, vm->libraries,
         (struct j9t_library){.name = name,
                              .path = name == path ? nullptr : path,
                              .owner = get_library_owner(path, vm->java_home),
                              .is_agent = is_agent});
}

static struct j9t_number parse_size(const char *text)
{
    static const char units[] = "kmgt";
    char *end;
    const uint64_t count = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : nullptr;
    if (!count || (*end && (!unit || end[1])))
        return (struct j9t_number){0};
    return J9T_KNOWN(unit ? count << 10 * (unit - units + 1) : count);
}

void add_jvm_option(struct arena *arena, struct j9t_vm *vm, const char *option, bool include_sensitive)
{
    /* The launcher's hooks are listed with their addresses. */
    if (!*option || (option[0] != '-' && string_contains(option, " 0x")))
        return;
    PUSH(arena, vm->options, arena_strdup(arena, include_sensitive ? option : mask_option(arena, option)));
    const char *value = option + strcspn(option, ":");
    value += *value != '\0';
    if (starts_with(option, "-Xgcpolicy:"))
        vm->gc_policy = arena_strdup(arena, value);
    else if (starts_with(option, "-Xmx"))
        vm->heap_limit = parse_size(option + strlen("-Xmx"));
    else if (starts_with(option, "-agentpath:") || starts_with(option, "-agentlib:"))
        add_library(arena, vm, arena_strndup(arena, value, strcspn(value, "=")), true);
}
