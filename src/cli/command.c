#include "cli/command.h"

#include "cli/help.h"
#include "render/format.h"
#include "util/text.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

const struct command_option format_options[] = {{"format", "text|json", "Output format", 0}, {0}};
const struct command_option secret_options[] = {
    {"include-sensitive", nullptr, "Also show option values, exception messages, trace arguments and credentials", 0},
    {0},
};

bool has_option(const struct arguments *arguments, const char *name)
{
    return get_option(arguments, name) != nullptr;
}

j9t_texts get_option_values(const struct arguments *arguments, const char *name)
{
    j9t_texts values = {0};
    FOR_EACH(given, arguments->options)
        if (string_equals(given->option->name, name))
            PUSH(arguments->arena, values, given->value);
    return values;
}

const char *get_option(const struct arguments *arguments, const char *name)
{
    const j9t_texts values = get_option_values(arguments, name);
    return values.count ? values.items[values.count - 1] : nullptr;
}

bool parse_number_option(const struct arguments *arguments, const char *name, uint64_t minimum, uint64_t maximum,
                         uint64_t *value)
{
    const char *text = get_option(arguments, name);
    if (!text)
        return true;
    char *end;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (errno || *end || *text < '0' || *text > '9' || number < minimum || number > maximum) {
        report_usage_error(arguments->command, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                           minimum, maximum, text);
        return false;
    }
    *value = number;
    return true;
}

bool is_json_format(const struct arguments *arguments)
{
    return string_equals(get_option(arguments, "format"), "json");
}

bool is_sensitive_output(const struct arguments *arguments)
{
    return arguments->command->shows_data || has_option(arguments, "include-sensitive");
}

enum exit_status report_usage_error(const struct command *command, const char *format, ...)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    va_list values;
    va_start(values, format);
    print_error("%s", arena_vprintf(&arena, format, values));
    va_end(values);
    const bool is_named = command && command != commands[0];
    fprintf(stderr, "Try 'j9triage %s%s--help'.\n", is_named ? command->name : "", is_named ? " " : "");
    return STATUS_USAGE;
}

static bool is_choice(const char *choices, const char *value)
{
    const size_t length = strlen(value);
    for (const char *choice = choices;; choice += strcspn(choice, "|") + 1) {
        if (strcspn(choice, "|") == length && strncmp(choice, value, length) == 0)
            return true;
        if (!strchr(choice, '|'))
            return false;
    }
}

static const struct command_option general_options[] = {{"help", nullptr, nullptr, 'h'}, {.name = "version"}, {0}};

/* What getopt returns for an operand, and for the first entry of an option_table. */
constexpr int OPERAND_CODE = 1;
constexpr int FIRST_OPTION_CODE = 256;

struct option_table {
    LIST(const struct command_option *) options;
    LIST(struct option) long_options;
    const char *short_options;
};

static void add_table_options(struct arena *arena, struct option_table *table, const struct command_option *options)
{
    for (const struct command_option *option = options; option && option->name; option++) {
        const int code = FIRST_OPTION_CODE + (int)table->options.count;
        PUSH(arena, table->options, option);
        PUSH(arena, table->long_options,
             (struct option){option->name, option->value ? required_argument : no_argument, nullptr, code});
        if (option->letter)
            table->short_options =
                arena_printf(arena, "%s%c%s", table->short_options, option->letter, option->value ? ":" : "");
    }
}

/* With nullptr as `command`, the table has the options of every command. */
static struct option_table build_option_table(struct arena *arena, const struct command *command)
{
    struct option_table table = {.short_options = "-:"};
    add_table_options(arena, &table, general_options);
    for (const struct command *const *candidate = commands; *candidate; candidate++)
        for (size_t group = 0; group < MAX_OPTION_GROUP_COUNT && (!command || command == *candidate); group++)
            add_table_options(arena, &table, (*candidate)->options[group]);
    PUSH(arena, table.long_options, (struct option){0});
    return table;
}

static const struct command_option *find_option(const struct option_table *table, int code)
{
    FOR_EACH(option, table->options)
        if (code == FIRST_OPTION_CODE + (option - table->options.items) || (code && code == (*option)->letter))
            return *option;
    return nullptr;
}

/* Fills in the operands and options of `arguments`. Returns the first usage error, or nullptr. */
static const char *parse_arguments(struct arguments *arguments, int argc, char **argv)
{
    struct arena *arena = arguments->arena;
    const struct option_table table = build_option_table(arena, arguments->command);
    const char *message = nullptr;
    optind = 0;
    /* The "_only" variant also accepts one dash, as in jdmpview's `-cmdfile`. */
    for (int code, index = 1;
         (code = getopt_long_only(argc, argv, table.short_options, table.long_options.items, nullptr)) != -1;
         index = optind) {
        const bool is_rejected = code == '?' || code == ':';
        const struct command_option *option = find_option(&table, is_rejected ? optopt : code);
        if (code == OPERAND_CODE)
            PUSH(arena, arguments->operands, optarg);
        else if (!option)
            message = message ?: arena_printf(arena, "unknown or ambiguous option %s", argv[index]);
        else if (code == ':')
            message = message ?: arena_printf(arena, "--%s needs a value: %s", option->name, option->value);
        else if (code == '?')
            message = message ?: arena_printf(arena, "--%s takes no value", option->name);
        else if (string_contains(option->value, "|") && !is_choice(option->value, optarg))
            message = message ?: arena_printf(arena, "--%s takes %s, not '%s'", option->name, option->value, optarg);
        else
            PUSH(arena, arguments->options, (struct given_option){option, option->value ? optarg : ""});
    }
    while (optind < argc)
        PUSH(arena, arguments->operands, argv[optind++]);
    return message;
}

/* Returns the command whose name `operands` start with, or nullptr. Sets `*word_count_ret` to the words of that name.
 */
static const struct command *find_command(struct arena *arena, j9t_texts operands, size_t *word_count_ret)
{
    const char *first = operands.count ? operands.items[0] : nullptr;
    const char *pair = operands.count > 1 ? arena_printf(arena, "%s %s", first, operands.items[1]) : nullptr;
    const struct command *found = nullptr;
    *word_count_ret = 0;
    for (const struct command *const *command = commands; *command; command++) {
        const size_t word_count = string_equals((*command)->name, pair) ? 2 : string_equals((*command)->name, first);
        if (word_count > *word_count_ret) {
            *word_count_ret = word_count;
            found = *command;
        }
    }
    return found;
}

/* Returns "histogram, check, ..." for "heap", and nullptr if `family` has no subcommands. */
static const char *list_subcommands(struct arena *arena, const char *family)
{
    const char *prefix = arena_printf(arena, "%s ", family), *list = nullptr;
    for (const struct command *const *command = commands; *command; command++)
        if (starts_with((*command)->name, prefix))
            list = append_list_item(arena, list, (*command)->name + strlen(prefix));
    return list;
}

enum exit_status run_command_line(int argc, char **argv)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    /* Options may precede the command's name, so a first pass with the options of all commands finds that name. */
    struct arguments first_pass = {.arena = &arena};
    parse_arguments(&first_pass, argc, argv);
    size_t word_count;
    const struct command *named = find_command(&arena, first_pass.operands, &word_count);
    if (has_option(&first_pass, "version")) {
        puts("j9triage " J9TRIAGE_VERSION);
        return STATUS_OK;
    }
    if (has_option(&first_pass, "help")) {
        if (named)
            print_command_help(stdout, named);
        else
            print_overview(stdout);
        return STATUS_OK;
    }
    const char *family = !named && first_pass.operands.count ? first_pass.operands.items[0] : nullptr;
    const char *subcommands = family ? list_subcommands(&arena, family) : nullptr;
    if (subcommands)
        return report_usage_error(nullptr, "'%s' requires a subcommand: %s", family, subcommands);

    const struct command *command = named ?: &triage_command;
    struct arguments arguments = {.command = command, .arena = &arena};
    const char *message = parse_arguments(&arguments, argc, argv);
    if (message)
        return report_usage_error(command, "%s: %s", command->name, message);
    if (arguments.operands.count < word_count + command->min_operand_count ||
        arguments.operands.count > word_count + command->max_operand_count)
        return report_usage_error(command, "usage: j9triage %s [OPTION...] %s", command->name, command->operands);
    arguments.operands.items += word_count;
    arguments.operands.count -= word_count;
    return command->run(&arguments);
}
