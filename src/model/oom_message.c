#include "model/oom_message.h"

#include <ctype.h>
#include <string.h>

constexpr size_t MAX_NUMBER_COUNT = 3;
constexpr size_t MAX_NUMBER_LENGTH = 20;

/* In a template, '#' is a decimal number and what follows '|' is optional. The first template is the English one. */
struct oom_message {
    enum oom_kind kind;
    const char *const *templates;
};

#define MESSAGE(kind, ...) {kind, (const char *const[]){__VA_ARGS__, nullptr}},
/* clang-format off */
static const struct oom_message messages[] = {
#include "model/oom_translations.def"
    MESSAGE(OOM_DIRECT_BUFFER, "Direct buffer memory")
    MESSAGE(OOM_DIRECT_BUFFER, "Cannot reserve # bytes of direct buffer memory| (allocated: #, limit: #)")
    MESSAGE(OOM_DIRECT_BUFFER, "Unable to allocate # bytes of direct memory| after # retries")
    MESSAGE(OOM_DIRECT_BUFFER, "failed to allocate # byte(s) of direct memory| (used: #, max: #)") /* Netty */
    MESSAGE(OOM_NATIVE, "Unable to allocate # bytes")
    MESSAGE(OOM_NATIVE, "Map failed")
    MESSAGE(OOM_NATIVE, "native heap| allocation failed", "Native heap| allocation failed")
    MESSAGE(OOM_NATIVE, "native memory allocation failed", "native memory allocation failure")
    MESSAGE(OOM_NATIVE, "Failed to allocate native memory")
    MESSAGE(OOM_NATIVE, "Failed to allocate upcall stub")
    MESSAGE(OOM_NATIVE, "Failed to allocate downcall stub")
    MESSAGE(OOM_NATIVE, "Unable to allocate memory for new JNI global reference")
    MESSAGE(OOM_ARRAY_SIZE, "Requested array size exceeds VM limit", "requested array size exceeds VM limit")
    MESSAGE(OOM_ARRAY_SIZE, "Requested array size exceeds limit")
    MESSAGE(OOM_ARRAY_SIZE, "Requested string length exceeds VM limit")
    MESSAGE(OOM_ARRAY_SIZE, "Required array length| # + # is too large")
    MESSAGE(OOM_ARRAY_SIZE, "Required array size too large")
    MESSAGE(OOM_ARRAY_SIZE, "Required length exceeds implementation limit")
    MESSAGE(OOM_ARRAY_SIZE, "Overflow: String length out of range")
    MESSAGE(OOM_ARRAY_SIZE, "UTF16 String size is #|, should be less than #")
    MESSAGE(OOM_ARRAY_SIZE, "Array capacity exceeded")
};
/* clang-format on */

struct template_match {
    const struct oom_message *message; /* nullptr if nothing matched */
    bool has_optional_part;
    size_t length, number_count;
    const char *numbers[MAX_NUMBER_COUNT];
};

static size_t get_number_length(const char *text)
{
    const size_t sign_length = *text == '-';
    const size_t digit_count = strspn(text + sign_length, "0123456789");
    return digit_count && digit_count <= MAX_NUMBER_LENGTH ? sign_length + digit_count : 0;
}

static struct template_match match_template(const struct oom_message *message, const char *template, const char *text)
{
    struct template_match match = {.message = message}, required_part = {0};
    for (; *template; template++) {
        const char *next = text + match.length;
        if (*template == '|') {
            required_part = isalnum((unsigned char)*next) ? required_part : match;
            match.has_optional_part = true;
        } else if (*template == '#' && get_number_length(next)) {
            match.numbers[match.number_count++] = next;
            match.length += get_number_length(next);
        } else if (*template != '#' && *template == *next) {
            match.length++;
        } else {
            return required_part;
        }
    }
    return isalnum((unsigned char)text[match.length]) ? required_part : match;
}

/* One message may start with another, so the longest match wins. */
static struct template_match find_message(const char *text)
{
    struct template_match best = {0};
    for (size_t i = 0; text && i < COUNT_OF(messages); i++) {
        for (const char *const *template = messages[i].templates; *template; template++) {
            const struct template_match match = match_template(&messages[i], *template, text);
            best = match.length > best.length ? match : best;
        }
    }
    return best;
}

const char *parse_oom_message(struct arena *arena, const char *text)
{
    const struct template_match match = find_message(text);
    if (!match.message)
        return nullptr;
    const char *template = match.message->templates[0];
    char *english = ARENA_NEW(arena, char, strlen(template) + match.length + 1), *end = english;
    for (const char *const *number = match.numbers; *template && (*template != '|' || match.has_optional_part);
         template++) {
        if (*template == '#' && number < match.numbers + min_u64(match.number_count, MAX_NUMBER_COUNT)) {
            end = mempcpy(end, *number, get_number_length(*number));
            number++;
        } else if (*template != '|') {
            *end++ = *template;
        }
    }
    return english;
}

enum oom_kind get_oom_kind(const char *message)
{
    const struct template_match match = find_message(message);
    return match.message ? match.message->kind : OOM_UNKNOWN;
}

const char *get_oom_kind_name(enum oom_kind kind)
{
    static const char *const names[] = {nullptr, "heap", "native", "thread", "direct-buffer", "array-size"};
    return names[kind];
}
