/* What the shell's commands are made with. */
#pragma once

#include "shell/shell.h"
#include "util/text.h"

#include <inttypes.h>

/* jdmpview's two ways to print an address. */
#define WIDE "0x%016" PRIX64
#define HEX "0x%" PRIx64

/* `return SHELL_FAIL(shell, ...)` ends a command that has failed. */
#define SHELL_FAIL(shell, ...) FAIL(&(shell)->error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)
#define TEXT(shell, ...) arena_printf((shell)->arena, __VA_ARGS__)

/*
 * shell_print_line ends the line, and shell_printf does not. Everything but tabs is escaped, so text from the dump can
 * be passed as it is. Newlines count only at the two ends of the format itself.
 */
void shell_printf(struct shell *shell, const char *format, ...) PRINTF_LIKE(2);
void shell_print_line(struct shell *shell, const char *format, ...) PRINTF_LIKE(2);
void end_line(struct shell *shell);
/* For long loops: false once the output has failed, or a SIGINT is pending, which the prompt keeps blocked. */
bool should_continue(struct shell *shell);

/* Between these, the command's arena is a new one, which is then freed: for one item of a long listing. */
struct arena *begin_scratch(struct shell *shell);
void end_scratch(struct shell *shell, struct arena *outer);

/* False, with the reader's failure as the command's, if a read has failed. */
bool check_read(struct shell *shell, const struct reader *reader);
/* In place of a value: "<FAULT: 0x10 is not mapped>". */
const char *fault_text(struct shell *shell, const struct reader *reader);
/* Fails, saying that the address holds no `what` ("class"), and what it does hold or why it cannot be read. */
bool refuse_address(struct shell *shell, uint64_t address, const char *what);
/* "1,234,567" */
const char *grouped(struct shell *shell, uint64_t number);
/* A float or a double, by its size. */
double real_of_bits(uint64_t bits, size_t size);

/* nullptr past the last. */
const char *word_at(const struct shell *shell, size_t index);
bool word_is(const struct shell *shell, size_t index, const char *text);
/* Cuts at each separator, and keeps empty parts. */
j9t_texts split_text(struct shell *shell, const char *text, char separator);
/* The words from the first on, as far as commas join them, cut at those commas. */
j9t_texts comma_list(struct shell *shell, size_t first);

/* Sums and products of numbers and $registers. `base` is for the first number, unless it shows its own; later ones are
 * decimal. */
bool parse_number(struct shell *shell, const char *text, int base, uint64_t *number_ret);
/* The word as a `!` command takes an address. */
bool address_word(struct shell *shell, size_t index, uint64_t *address_ret);

/* For fnmatch. Only * is special, as in jdmpview. */
const char *wildcard_pattern(struct arena *arena, const char *text);

/* Fields that only the shell shows are looked up by name. Like GET and AT otherwise. */
uint64_t get_named(struct shell *shell, struct reader *reader, uint64_t base, const char *type, const char *field);
uint64_t at_named(struct shell *shell, uint64_t base, const char *type, const char *field);
bool has_named(const struct shell *shell, const char *type, const char *field);

const struct crash *shell_crash(struct shell *shell);
