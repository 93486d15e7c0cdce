/* The list of loaded classes in the CLASSES section, which is most of a javacore's size. */
#include "logs/javacore_parts.h"

#include "util/text.h"

#include <string.h>

/* Parses "NAME(0x0000000000112500)". Returns nullptr if `text` has another form. */
static const char *parse_named_address(struct arena *arena, const char *text, uint64_t *address_ret)
{
    const char *bracket = strrchr(text, '(');
    if (!bracket || !ends_with(text, ")"))
        return nullptr;
    *address_ret = parse_labeled_number(bracket, "(", 16).value;
    return arena_strndup(arena, text, (size_t)(bracket - text));
}

static void parse_loader(struct javacore *javacore, const char *text)
{
    struct listed_loader *loader = &javacore->state.loader;
    *loader = (struct listed_loader){};
    if (starts_with(text, "Loader "))
        loader->class_name = parse_named_address(javacore->arena, text + strlen("Loader "), &loader->address);
    if (string_equals(loader->class_name, "*System*"))
        loader->class_name = "<bootstrap>";
}

static void parse_class(struct javacore *javacore, const char *text)
{
    struct loaded_class class = {.loader = javacore->state.loader};
    class.name = parse_named_address(javacore->arena, text, &class.address);
    if (class.name)
        PUSH(javacore->arena, javacore->record->classes, class);
}

static const struct javacore_tag tags[] = {
    {"2CLTEXTCLLOAD", parse_loader},
    {"3CLTEXTCLASS", parse_class},
    {},
};

const struct javacore_part javacore_classes_part = {.tags = tags};
