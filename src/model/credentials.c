#include "model/credentials.h"

#include "util/text.h"

#include <ctype.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
/* What ends a URL inside other text. */
#define DELIMITERS " \t\r\n\"`"

/* Access tokens in a path, as webhooks have them, are at least this long. */
constexpr size_t MIN_TOKEN_LENGTH = 20;

struct scanner {
    struct arena *arena;
    const char *text;
    text_spans spans;
};

static void add_span(struct scanner *scanner, const char *start, const char *end)
{
    if (start < end)
        PUSH(scanner->arena, scanner->spans,
             (struct text_span){(size_t)(start - scanner->text), (size_t)(end - start)});
}

static const char *skip_characters(const char *cursor, const char *end, const char *accepted)
{
    while (cursor < end && strchr(accepted, *cursor))
        cursor++;
    return cursor;
}

static bool is_preceded_by(const struct scanner *scanner, const char *cursor, const char *suffix)
{
    const size_t length = strlen(suffix);
    return (size_t)(cursor - scanner->text) >= length && strncasecmp(cursor - length, suffix, length) == 0;
}

/* Returns the end of the word at `start`, without the punctuation of the sentence around it. */
static const char *find_word_end(const char *start)
{
    const char *end = start + strcspn(start, DELIMITERS);
    while (end > start && strchr(".,:;')]>", end[-1]))
        end--;
    return end;
}

/* Skips "host:port", or a list of them. Text that was truncated inside "user:password" has no valid port. */
static const char *skip_hosts(const char *cursor, const char *end)
{
    for (;;) {
        if (cursor < end && *cursor == '[')
            cursor = skip_characters(cursor, end, "[]:0123456789abcdefABCDEF");
        cursor = skip_characters(cursor, end, ALPHANUMERIC ".-_*");
        const char *port_end = cursor < end && *cursor == ':' ? skip_characters(cursor + 1, end, "0123456789") : cursor;
        if (port_end - cursor <= (ptrdiff_t)strlen(":65535") && (port_end == end || strchr("/,?;#", *port_end)))
            cursor = port_end;
        if (cursor == end || *cursor != ',')
            return cursor;
        cursor++;
    }
}

static bool has_access_token(const char *cursor, const char *end)
{
    for (; cursor < end; cursor++) {
        const char *start = cursor;
        size_t digit_count = 0;
        for (; cursor < end && isalnum((unsigned char)*cursor); cursor++)
            digit_count += isdigit((unsigned char)*cursor) != 0;
        if (digit_count && (size_t)(cursor - start) >= MIN_TOKEN_LENGTH)
            return true;
    }
    return false;
}

static const char *skip_plain_path(const char *cursor, const char *end)
{
    while (cursor < end && *cursor == '/') {
        const char *segment_end = skip_characters(cursor + 1, end, ALPHANUMERIC ".-_~+!$%*");
        if (has_access_token(cursor, segment_end) || (segment_end < end && *segment_end == ':'))
            return cursor + 1;
        cursor = segment_end;
    }
    return cursor;
}

/* The links in advice: "#section", and "?id=123" as bug trackers have it. */
static bool is_plain_reference(const char *cursor, const char *end)
{
    if (*cursor == '#')
        return skip_characters(cursor + 1, end, ALPHANUMERIC "-_") == end && !has_access_token(cursor, end);
    return starts_with(cursor, "?id=") && skip_characters(cursor + strlen("?id="), end, "0123456789") == end;
}

static void add_url_remainder(struct scanner *scanner, const char *cursor, const char *end)
{
    if (cursor < end && !is_plain_reference(cursor, end))
        add_span(scanner, cursor + (strchr("?;#:", *cursor) != nullptr), end);
}

/* `cursor` follows "://". A password may contain any character, so it extends to the last "@". */
static const char *scan_url(struct scanner *scanner, const char *cursor)
{
    const char *end = find_word_end(cursor), *at_sign = memrchr(cursor, '@', (size_t)(end - cursor));
    if (at_sign && strcspn(cursor, "?;#" DELIMITERS) < (size_t)(at_sign - cursor)) {
        add_span(scanner, cursor, end);
        return end;
    }
    if (at_sign) {
        add_span(scanner, cursor, at_sign);
        cursor = at_sign + 1;
    }
    add_url_remainder(scanner, skip_plain_path(skip_hosts(cursor, end), end), end);
    return end;
}

static bool is_secret_key(const struct scanner *scanner, const char *equals_sign)
{
    static const char *const keys[] = {"password", "passwd",  "passphrase", "pwd",        "secret",      "token",
                                       "apikey",   "api_key", "api-key",    "credential", "credentials", "sessionid"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (is_preceded_by(scanner, equals_sign, keys[i]))
            return equals_sign[1] != '=';
    return false;
}

/* "user:password@host.domain", and Oracle's "jdbc:oracle:thin:user/password@host". Not "demo/Lock@0x10". */
static void scan_login(struct scanner *scanner, const char *unscanned, const char *at_sign)
{
    const char *word = at_sign;
    while (word > unscanned && !strchr(DELIMITERS, word[-1]))
        word--;
    const size_t length = (size_t)(at_sign - word);
    const char *jdbc = memmem(word, length, "jdbc:", strlen("jdbc:"));
    const char *separator = jdbc ? memchr(jdbc, '/', (size_t)(at_sign - jdbc)) : memchr(word, ':', length);
    const char *label_end = at_sign + 1 + strspn(at_sign + 1, ALPHANUMERIC "-");
    const bool is_host = label_end > at_sign + 1 && label_end[0] == '.' && isalnum((unsigned char)label_end[1]);
    if (separator && (jdbc || (is_host && !strchr("/\\", separator[1]))))
        add_span(scanner, separator + 1, at_sign);
}

text_spans find_credentials(struct arena *arena, const char *text)
{
    struct scanner scanner = {.arena = arena, .text = text};
    const char *unscanned = text;
    for (const char *cursor = text; (cursor = strpbrk(cursor, ":=@"));) {
        if (starts_with(cursor, "://") && cursor[3] != '/') {
            unscanned = cursor = scan_url(&scanner, cursor + strlen("://"));
        } else if (*cursor == ':' && cursor[1] == '/' && is_preceded_by(&scanner, cursor, "file")) {
            unscanned = cursor += strcspn(cursor, "?;" DELIMITERS);
            if (*cursor == '?' || *cursor == ';')
                add_url_remainder(&scanner, cursor, unscanned = find_word_end(cursor));
            cursor = unscanned;
        } else if (*cursor == '=' && is_secret_key(&scanner, cursor)) {
            const char *value = cursor + 1 + strspn(cursor + 1, "\"'");
            add_span(&scanner, value, unscanned = find_word_end(value));
            cursor = unscanned;
        } else if (*cursor++ == '@') {
            scan_login(&scanner, unscanned, cursor - 1);
            unscanned = cursor;
        }
    }
    return scanner.spans;
}

const char *mask_credentials(struct arena *arena, const char *text)
{
    const text_spans spans = text ? find_credentials(arena, text) : (text_spans){0};
    if (!spans.count)
        return text;
    char *masked = ARENA_NEW(arena, char, strlen(text) + spans.count * strlen(MASK) + 1), *end = masked;
    size_t offset = 0;
    FOR_EACH(span, spans) {
        end = stpcpy(mempcpy(end, text + offset, span->offset - offset), MASK);
        offset = span->offset + span->length;
    }
    memcpy(end, text + offset, strlen(text + offset) + 1);
    return masked;
}

void mask_json_credentials(json_t *value) /* NOLINT(misc-no-recursion): jansson limits the depth */
{
    if (json_is_string(value)) {
        SCOPED(arena_deinit) struct arena arena = {0};
        const char *masked = mask_credentials(&arena, json_string_value(value));
        if (masked != json_string_value(value))
            json_string_set(value, masked);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        mask_json_credentials(json_array_get(value, i));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        if (!string_equals(json_object_iter_key(member), "url"))
            mask_json_credentials(json_object_iter_value(member));
}
