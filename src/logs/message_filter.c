#include "logs/message_filter.h"

#include "model/redaction.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

constexpr size_t MAX_MESSAGE_LENGTH = 512;
constexpr size_t MAX_WORD_LENGTH = 32;

static const char known_words[] =
#include "logs/message_words.def"
    ;

enum token_group : uint8_t { GROUP_SEPARATOR = 1, GROUP_OPTION, GROUP_QUOTED, GROUP_VALUE, GROUP_WORD };

/* A separator, then one token. "=" must precede a number, and a quoted name must follow a space. */
static const char token_pattern[] =
    "^((?:[][ .,:;()#'!<>+/-]|=(?= ?-?\\d)|\\t)*?)(?:"
    "(-(?:X|D|agent|javaagent|verbose|d\\d\\d|-[a-z])[^\\s'\"]*)"
    "|(?<= )(\"\\|?[\\w./-]*)[^\"]*\""
    "|((?:0x[[:xdigit:]]+|[[:xdigit:]]{16}|[[:xdigit:]]{8}|\\d{1,12}[KMGkmg]?)\\b"
    "|[\\w$/]+\\.[\\w$<>]+\\([\\w$/;\\[]*\\)\\[*(?:L[\\w$/]+;|[A-Z])"                /* a method */
    "|(?<=[ ('])(?:/|[A-Z]:\\\\|@rpath/)[\\w./\\\\+~$-]*[\\w/]"                      /* a path */
    "|(?:java|jdk|sun)/[\\w$/]+|lib[\\w+-]+\\.(?:so|dylib|a)\\b[.\\d]*"              /* a class, a library */
    "|(?:j9|omr|J9)\\w+|(?:JVM[A-Z\\d]{4}|CWWK[A-Z]\\d|CEE\\d|EDC\\d)\\d{3}[A-Z]\\b" /* the JVM's names and message ids
                                                                                      */
    "|(?:Get|Set|Call|New|Release|Delete|Throw|Exception|Find|Define|Monitor|Register|Unregister|Push|Pop|Is|Alloc|"
    "To|From|Ensure|Agent_|JNI_|JVM_)[A-Z][A-Za-z]*\\b)" /* a JNI function */
    "|(\\w++)(?!=(?! ?-?\\d)))";

static bool is_known_word(const char *word, size_t length)
{
    char padded[MAX_WORD_LENGTH + sizeof "  "] = " ";
    if (length > MAX_WORD_LENGTH)
        return false;
    for (size_t i = 0; i < length; i++)
        padded[i + 1] = (char)tolower((unsigned char)word[i]);
    padded[length + 1] = ' ';
    return string_contains(known_words, padded);
}

/* Returns the token of the last match as it may be shown, or nullptr. */
static const char *filter_token(const struct regex_matcher *matcher, struct arena *arena, bool starts_sentence)
{
    const char *word = regex_copy_group(matcher, GROUP_WORD, arena);
    if (word)
        return is_known_word(word, strlen(word)) ? word : nullptr;
    if (regex_is_group_set(matcher, GROUP_OPTION))
        return mask_option(arena, regex_copy_group(matcher, GROUP_OPTION, arena));
    if (starts_sentence)
        return nullptr;
    if (!regex_is_group_set(matcher, GROUP_QUOTED))
        return regex_copy_group(matcher, GROUP_VALUE, arena);
    const bool has_more_text = *regex_get_group_end(matcher, GROUP_QUOTED) != '"';
    return arena_printf(arena, "%s%s\"", regex_copy_group(matcher, GROUP_QUOTED, arena), has_more_text ? " " MASK : "");
}

const char *filter_message(struct regex_matcher *matcher, struct arena *arena, const char *text)
{
    const char *filtered = "";
    while (strlen(filtered) < MAX_MESSAGE_LENGTH && regex_match(matcher, token_pattern, text)) {
        const char *separator = regex_copy_group(matcher, GROUP_SEPARATOR, arena) ?: "";
        const char *next = regex_get_group_end(matcher, 0);
        const char *token =
            filter_token(matcher, arena, string_contains(separator, ". ") || ends_with(separator, ") "));
        if (!token)
            break;
        filtered = arena_printf(arena, "%s%s%s", filtered, separator, token);
        text = next;
        /* The text of a tool dump's messages goes on with its command line. */
        if (string_equals(token, "Tool"))
            return arena_printf(arena, "%s dump", filtered);
    }
    return arena_printf(arena, "%s%.*s", filtered, (int)strspn(text, ".)]'!"), text);
}
