/* Text from a dump is arbitrary bytes. This is where it becomes UTF-8, and safe for a terminal. */
#pragma once

#include "util/arena.h"

#include <stdio.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

/* Decodes one character of UTF-8 or of Java's modified UTF-8, and advances `*cursor`. An invalid byte gives U+FFFD. */
uint32_t decode_character(const char **cursor, const char *end);
/* Writes 1 to 4 bytes, and returns their count. */
size_t encode_character(uint32_t character, char bytes_ret[static 4]);

/* Valid UTF-8, in which a NUL has become U+FFFD. */
char *convert_to_utf8(struct arena *arena, const char *bytes, size_t length);
char *utf16_to_utf8(struct arena *arena, const uint16_t *units, size_t count);

/* Whether the character moves the cursor, starts an escape sequence or reorders the text around it. */
bool is_control_character(uint32_t character);
/* Whether a CI system would obey the text from `cursor` on, as it does "::error" and "##[group]". */
bool starts_ci_command(const char *text, const char *cursor);
/* Prints text on one line, with both of those as \xNN or \uNNNN. Returns the number of characters printed. */
size_t print_escaped(FILE *out, const char *text);
void print_escaped_line(FILE *out, const char *text);
/* A fast, conservative test that print_escaped would change nothing: printable ASCII with no "#" and no leading ":". */
bool is_plain_text(const char *bytes, size_t length);

/* In these four, nullptr is allowed as `text` and matches nothing. */
bool string_equals(const char *text, const char *other);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
bool string_contains(const char *text, const char *part);

/* What follows the last slash or backslash. nullptr stays nullptr. */
const char *get_base_name(const char *path);
/* "512 bytes", "1.5 MiB" */
const char *format_size(struct arena *arena, uint64_t bytes);
