#include "fingerprint/normalize.h"

#include "util/text.h"

#include <ctype.h>
#include <string.h>

static constexpr size_t MAX_NAME_LENGTH = 1024;

/* The parts of a name that change from run to run, or from build to build. */
static const char *const variable_patterns[] = {
    /* Libraries that are extracted from a jar get a random name. */
    [NAME_MODULE] = "[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:xdigit:]]{16,}(?![[:alpha:]])|-?\\d{5,}|"
                    " \\(deleted\\)",
    [NAME_JAVA] =
        "\\$\\$(Lambda)?\\K[^.]+|/(0x)?[[:xdigit:]]{8,}(?=[.@]|$)|(\\$Proxy|Accessor|proxy|lambda\\$\\w+\\$)\\K\\d+|"
        "\\$(ByteBuddy|MockitoMock|HibernateProxy)\\K\\$\\w+|[(@].*",
    [NAME_SYMBOL] =
        "\\(anonymous namespace\\)::|(<(?:[^<>]++|(?1))*>)|\\(.*|\\.(cold|part|isra|constprop|localalias).*",
    [NAME_CONDITION] = "\\((UDATA|uintptr_t)\\)|false *&&|true *\\|\\||\\s",
    [NAME_MESSAGE] = " ?(0x[[:xdigit:]]+|\\b[[:xdigit:]]{8,}\\b|-?\\d+)",
};

void normalizer_deinit(struct normalizer *normalizer)
{
    regex_matcher_deinit(&normalizer->matcher);
}

const char *normalize_name(struct normalizer *normalizer, enum name_kind kind, const char *name)
{
    if (!name)
        return nullptr;
    const char *copy = arena_strndup(normalizer->arena, name, strnlen(name, MAX_NAME_LENGTH));
    return regex_replace_all(&normalizer->matcher, variable_patterns[kind], copy, "", normalizer->arena);
}

const char *remove_grouping_parentheses(struct arena *arena, const char *condition)
{
    char *result = arena_strdup(arena, condition), *end = result;
    uint64_t retained = 0; /* a bit for each open parenthesis */
    for (const char *at = condition; *at; at++) {
        if (*at == '(')
            retained = retained << 1 | (at > condition && (isalnum((uint8_t)at[-1]) || at[-1] == '_' || at[-1] == '!'));
        if (!strchr("()", *at) || retained & 1)
            *end++ = *at;
        if (*at == ')')
            retained >>= 1;
    }
    *end = '\0';
    return result;
}

const char *decode_jni_symbol(struct arena *arena, const char *symbol)
{
    char *name = ARENA_NEW(arena, char, strlen(symbol) + 4), *end = name, *last_slash = nullptr;
    for (const char *at = symbol + strlen("Java_"); *at && (!starts_with(at, "__") || at[2] == '0' || at[2] == '1');
         at++) {
        if (starts_with(at, "_0") && strspn(at + 2, "0123456789abcdef") >= 4) {
            end += encode_character((uint32_t)strtoul(arena_strndup(arena, at + 2, 4), nullptr, 16), end);
            at += strlen("0xxxx");
        } else if (starts_with(at, "_1")) {
            *end++ = *at++;
        } else if (*at == '_') {
            *(last_slash = end++) = '/';
        } else {
            *end++ = *at;
        }
    }
    if (last_slash)
        *last_slash = '.';
    return name;
}
