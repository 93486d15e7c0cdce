/* A command is one table entry, from which parsing, help and completions all come. */
#pragma once

#include "cli/terminal.h"
#include "util/arena.h"

#include <j9triage/incident.h>
#include <stdio.h>

enum { MAX_OPTION_GROUP_COUNT = 6, UNLIMITED_OPERANDS = 1 << 30 };

/* Tables of options end with {0}. */
struct command_option {
    const char *name;  /* without the dashes */
    const char *value; /* "FILE", or the choices as "text|json"; nullptr for a flag */
    const char *help;
    char letter;
};

struct arguments;

struct command {
    const char *name;     /* one word or two: "heap check" */
    const char *operands; /* "CORE [PATTERN]" */
    const char *summary;
    size_t min_operand_count, max_operand_count;
    const struct command_option *options[MAX_OPTION_GROUP_COUNT];
    bool shows_data; /* it exists to show application data, as if --include-sensitive were given */
    enum exit_status (*run)(const struct arguments *arguments);
};

struct given_option {
    const struct command_option *option;
    const char *value;
};

struct arguments {
    const struct command *command;
    struct arena *arena; /* lasts until the command ends */
    j9t_texts operands;
    LIST(struct given_option) options;
};

/* Ends with nullptr. The first is triage_command, the default. */
extern const struct command *const commands[];
extern const struct command triage_command;

/* --format text|json */
extern const struct command_option format_options[];
/* --include-sensitive */
extern const struct command_option secret_options[];

bool has_option(const struct arguments *arguments, const char *name);
/* The last value given, or nullptr. */
const char *get_option(const struct arguments *arguments, const char *name);
j9t_texts get_option_values(const struct arguments *arguments, const char *name);
/* Leaves `*value` unchanged if the option is absent. Reports a usage error and returns false if it is out of range. */
bool parse_number_option(const struct arguments *arguments, const char *name, uint64_t minimum, uint64_t maximum,
                         uint64_t *value);
bool is_json_format(const struct arguments *arguments);
/* Whether the output may hold secrets: with --include-sensitive, or if the command `shows_data`. */
bool is_sensitive_output(const struct arguments *arguments);

/* Prints the message and a pointer to the command's help, and returns STATUS_USAGE. */
enum exit_status report_usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2);

/* Runs the command line. */
enum exit_status run_command_line(int argc, char **argv);
