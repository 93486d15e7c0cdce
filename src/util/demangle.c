#include "util/demangle.h"

#include "util/text.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

constexpr size_t MAX_SYMBOL_LENGTH = 1024;
constexpr size_t MAX_DEMANGLED_LENGTH = 4096;
constexpr size_t MAX_PACK_BACK_REFERENCE_COUNT = 20;

struct demangled_name {
    char text[MAX_DEMANGLED_LENGTH];
    size_t length;
    jmp_buf overflow;
};

/* Each back reference can double the output. The callback API allocates nothing, so jumping out of it is safe. */
static void append_text(const char *text, size_t length, void *context)
{
    struct demangled_name *name = context;
    if (length > sizeof name->text - name->length)
        longjmp(name->overflow, 1);
    memcpy(name->text + name->length, text, length);
    name->length += length;
}

static bool demangle_into(struct demangled_name *name, const char *symbol)
{
    name->length = 0;
    if (setjmp(name->overflow))
        return false;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append_text, name);
}

/* For a pack expansion the demangler searches the expanded tree before it prints, so the output does not bound it. */
static bool has_large_pack_expansion(const char *symbol)
{
    size_t count = 0;
    for (const char *cursor = symbol; (cursor = strpbrk(cursor, "ST")); cursor++)
        count += cursor[1 + strspn(cursor + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
    return count > MAX_PACK_BACK_REFERENCE_COUNT &&
           (strstr(symbol, "Dp") || strstr(symbol, "sp") || strstr(symbol, "sZ"));
}

const char *demangle_symbol(struct arena *arena, const char *symbol)
{
    struct demangled_name name;
    if (!starts_with(symbol, "_Z") || strlen(symbol) > MAX_SYMBOL_LENGTH || has_large_pack_expansion(symbol) ||
        !demangle_into(&name, symbol))
        return arena_strdup(arena, symbol);
    return arena_strndup(arena, name.text, name.length);
}
