#include "model/redaction.h"

#include "util/text.h"

#include <fnmatch.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Of an option that has a grammar. It bounds the time that fnmatch takes. */
constexpr size_t MAX_NAME_LENGTH = 64;

enum value_grammar : uint8_t {
    VALUE_NUMBER,     /* "64m", "0.6", "true" */
    VALUE_SUBOPTIONS, /* one word: names, numbers, and patterns of classes, methods and files */
    VALUE_PATH,
    VALUE_AGENT, /* a path, then "=" and the agent's own options */
    VALUE_DUMP,  /* suboptions, unless they hold a command or a pattern for exception messages */
    VALUE_OPAQUE,
};

struct option_grammar {
    const char *pattern; /* for fnmatch, on the option's name */
    enum value_grammar grammar;
};

/* The first match counts. An option that is not listed has an opaque value. */
static const struct option_grammar option_grammars[] = {
    {"-XX:@(On*|*@([Kk]ey|[Pp]ass|[Tt]oken|[Ss]ecret|Pin|PIN)*)", VALUE_OPAQUE},
    {"-XX:*@(Path|File|Dir|Directory)", VALUE_PATH},
    {"-XX:@([+-]*|*Policy|*Mode|*Address|NativeMemoryTracking|Compatibility)", VALUE_SUBOPTIONS},
    {"-X@(gc|Xgc|gcpolicy|tgc|jit|aot|shareclasses|share|trace|check|lp|lockword|thr|verify|tune|syslog|log|jcl|jni|"
     "diag"
     "|codecache|stackmap|lockReservation|concurrentlevel)",
     VALUE_SUBOPTIONS},
    {"-X@(optionsfile|bootclasspath?(/[ap])|verbosegclog|loggc)", VALUE_PATH},
    {"-Xdump", VALUE_DUMP},
    {"-Xrun*", VALUE_OPAQUE},
    {"-X*", VALUE_NUMBER},
    {"-@(javaagent|agentlib|agentpath)", VALUE_AGENT},
    {"-@(verbose|ea|da|enableassertions|disableassertions)", VALUE_SUBOPTIONS},
};

static enum value_grammar get_value_grammar(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(option_grammars); i++)
        if (fnmatch(option_grammars[i].pattern, name, FNM_EXTMATCH) == 0)
            return option_grammars[i].grammar;
    return VALUE_OPAQUE;
}

/* In "-Xmx64m" the value follows the name directly, so only the names of other options have digits. */
static size_t get_name_length(const char *option)
{
    if (starts_with(option, "-XX:"))
        return strlen("-XX:") + strspn(option + strlen("-XX:"), LETTERS DIGITS "+-_");
    if (starts_with(option, "-Xbootclasspath/"))
        return strspn(option, LETTERS "-/");
    return strspn(option, starts_with(option, "-X") ? LETTERS "-_" : LETTERS DIGITS "-_.");
}

static size_t get_word_length(const char *text)
{
    return strcspn(text, " \t\r\n\f\v");
}

static size_t get_number_length(const char *value)
{
    const size_t length = get_word_length(value), digit_count = strspn(value, DIGITS ".-");
    const bool is_number = digit_count && digit_count + (strspn(value + digit_count, "kKmMgGtTpP%") == 1) == length;
    return is_number || strncmp(value, "true", length) == 0 || strncmp(value, "false", length) == 0 ? length : 0;
}

/* A path may go on after a space, as in "C:\Program Files\x", but a further option or argument may not. */
static size_t get_path_length(const char *value)
{
    size_t length = get_word_length(value);
    for (const char *word = value + length; *word == ' ' && word[1] != '-'; word += get_word_length(word)) {
        const size_t word_length = get_word_length(++word);
        if (memchr(word, '=', word_length))
            break;
        if (strcspn(word, "/\\") < word_length)
            length = (size_t)(word - value) + word_length;
    }
    return length;
}

/* A tool agent takes its command from `exec`, `label` or `file`. */
static size_t get_dump_settings_length(const char *value)
{
    const size_t agents_length = strcspn(value, ":=");
    if (strcasestr(value, "exec=") || memmem(value, agents_length, "tool", strlen("tool")))
        return 0;
    const char *filter = strcasestr(value, "msg_filter=");
    return min_u64(get_word_length(value), filter ? (size_t)(filter - value) + strlen("msg_filter=") : SIZE_MAX);
}

/* Returns the length of the prefix of `value` that matches the grammar. */
static size_t get_harmless_length(struct arena *arena, enum value_grammar grammar, const char *value)
{
    switch (grammar) {
    case VALUE_NUMBER:
        return get_number_length(value);
    case VALUE_SUBOPTIONS:
        return get_word_length(value);
    case VALUE_PATH:
        return get_path_length(value);
    case VALUE_AGENT:
        return get_path_length(arena_strndup(arena, value, strcspn(value, "=")));
    case VALUE_DUMP:
        return get_dump_settings_length(value);
    case VALUE_OPAQUE:
        break;
    }
    return 0;
}

static bool is_separator(char character)
{
    return character == ':' || character == '=' || character == ' ';
}

const char *mask_option(struct arena *arena, const char *option)
{
    if (option[0] != '-' && option[0] != '_')
        return MASK;
    size_t length = get_name_length(option);
    const enum value_grammar grammar =
        length > MAX_NAME_LENGTH ? VALUE_OPAQUE : get_value_grammar(arena_strndup(arena, option, length));
    const char *value = option + length + (option[length] == ':' || option[length] == '=');
    const size_t value_length = get_harmless_length(arena, grammar, value);
    if (value_length)
        length = (size_t)(value - option) + value_length;
    length += is_separator(option[length]);
    return mask_credentials(arena, option[length] ? arena_printf(arena, "%.*s" MASK, (int)length, option) : option);
}
