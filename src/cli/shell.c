#include "shell/shell.h"
#include "cli/open_dump.h"
#include "cli/output.h"
#include "cli/result.h"
#include "input/dump_input.h"
#include "shell/prompt.h"
#include "shell/script.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <errno.h>
#include <unistd.h>

static const char NOTICE[] =
    "The shell shows the dump's data as it is, passwords included: review its output before you share it.";

struct session {
    struct script_consumer consumer; /* first, so that its callback can cast it to the session */
    struct shell shell;
    json_t *results; /* nullptr for text */
    bool echoes, has_failed;
    size_t printed_diagnostic_count;
};

static void run_for_json(struct session *session, const char *line)
{
    SCOPED(memory_stream_deinit) struct memory_stream output;
    memory_stream_init(&output);
    const bool has_succeeded = shell_run_line(&session->shell, line, output.stream);
    json_array_append_new(session->results,
                          json_pack("{so sb so so}", "command", json_string_or_null(line), "success", has_succeeded,
                                    "output", json_string_or_null(memory_stream_get_text(&output)), "error",
                                    json_string_or_null(has_succeeded ? nullptr : session->shell.error.message)));
    if (!has_succeeded)
        print_error("%s", session->shell.error.message);
    session->has_failed |= !has_succeeded;
}

static void print_new_diagnostics(struct session *session)
{
    const struct diagnostics *diagnostics = &session->shell.dump->diagnostics;
    while (!session->results && session->printed_diagnostic_count < diagnostics->list.count)
        print_error("%s", diagnostics->list.items[session->printed_diagnostic_count++].message);
}

static void run_for_text(struct session *session, const char *line)
{
    if (session->echoes) {
        fputs("> ", stdout);
        print_escaped_line(stdout, line);
    }
    const bool has_succeeded = shell_run_line(&session->shell, line, stdout);
    fflush(stdout);
    print_new_diagnostics(session);
    if (!has_succeeded)
        print_error("%s", session->shell.error.message);
    session->has_failed |= !has_succeeded;
}

static bool run_command(struct script_consumer *consumer, const char *command)
{
    struct session *session = (struct session *)consumer;
    if (!session->shell.has_quit)
        (session->results ? run_for_json : run_for_text)(session, command);
    return !session->shell.has_quit;
}

static void run_lines(struct session *session, const char *text)
{
    run_script_text(&session->consumer, text, strlen(text));
}

static void run_file(struct session *session, const char *path)
{
    struct error error;
    const bool is_input = string_equals(path, "-");
    FILE *stream = is_input ? stdin : fopen(path, "re");
    if (!(stream ? run_script_stream(&session->consumer, stream, &error)
                 : FAIL(&error, ERROR_IO, "%s", strerror(errno)))) {
        print_error("%s: %s", is_input ? "standard input" : path, error.message);
        session->has_failed = true;
    }
    if (stream && !is_input)
        fclose(stream);
}

static void run_terminal(struct session *session)
{
    struct prompt *prompt = prompt_create(&session->shell);
    if (!prompt)
        print_error("cannot initialize the line editor");
    else
        fputs("'help' lists the commands, and Tab completes them.\n", stderr);
    for (const char *line; prompt && !session->shell.has_quit && (line = prompt_read(prompt));)
        run_lines(session, line);
    /* A mistyped command does not make an interactive session fail. */
    session->has_failed = !prompt;
    prompt_destroy(prompt);
}

static void run_session(struct session *session, const struct arguments *arguments, const char *trailing)
{
    const size_t lines = get_option_values(arguments, "command").count + (trailing != nullptr);
    const bool is_scripted = lines || has_option(arguments, "cmdfile");
    const bool is_interactive = !is_scripted && isatty(STDIN_FILENO);
    session->echoes = !is_interactive && (lines != 1 || has_option(arguments, "cmdfile"));
    FOR_EACH(given, arguments->options) {
        if (string_equals(given->option->name, "command"))
            run_lines(session, given->value);
        else if (string_equals(given->option->name, "cmdfile"))
            run_file(session, given->value);
    }
    if (trailing)
        run_lines(session, trailing);
    if (is_interactive)
        run_terminal(session);
    else if (!is_scripted)
        run_file(session, "-");
}

static const char *join_trailing_operands(const struct arguments *arguments, size_t first)
{
    const char *line = nullptr;
    for (size_t i = first; i < arguments->operands.count; i++)
        line = arena_printf(arguments->arena, "%s %s", line ?: "", arguments->operands.items[i]);
    return line;
}

static j9t_texts list_session_inputs(const struct arguments *arguments, const char *core_path)
{
    /* The other operands are the words of a command. */
    struct arguments options = *arguments;
    options.operands.count = 0;
    j9t_texts paths = list_input_paths(&options);
    PUSH(arguments->arena, paths, get_file_path(arguments->arena, core_path));
    PUSH(arguments->arena, paths, "/dev/stdin");
    return paths;
}

static enum exit_status run_shell(const struct arguments *arguments)
{
    const bool is_named = has_option(arguments, "core");
    if (!is_named && !arguments->operands.count)
        return report_usage_error(arguments->command, "usage: j9triage shell [OPTION...] %s",
                                  arguments->command->operands);
    const char *path = is_named ? get_option(arguments, "core") : arguments->operands.items[0];
    const char *trailing = join_trailing_operands(arguments, !is_named);
    if (string_equals(path, "-") && !trailing && !has_option(arguments, "command") && !has_option(arguments, "cmdfile"))
        return report_usage_error(arguments->command,
                                  "with the core on standard input, give commands with -c or -cmdfile");
    SCOPED(close_dump) struct opened_dump opened = {0};
    if (!open_dump(&opened, arguments, path))
        return STATUS_NOT_ANALYSED;
    struct session session = {
        .consumer = {run_command},
        .shell = {opened.dump, opened.dump->vm, list_session_inputs(arguments, path), .may_write_files = true},
        .results = is_json_format(arguments) ? json_array() : nullptr,
    };
    print_error("%s", NOTICE);
    print_new_diagnostics(&session);
    run_session(&session, arguments, trailing);
    if (session.results) {
        json_auto_t *result = create_result();
        json_object_set_new(result, "commands", session.results);
        print_command_result(arguments, result, &opened.dump->diagnostics, nullptr);
    }
    return session.has_failed ? STATUS_NOT_ANALYSED : STATUS_OK;
}

static const struct command_option shell_options[] = {
    {"command", "LINE", "Run this command and exit; may be repeated", 'c'},
    {"cmdfile", "FILE", "Run the commands in FILE and exit", 0},
    {"core", "CORE", "Name the core as for jdmpview", 0},
    {0},
};

const struct command shell_command = {
    .name = "shell",
    .operands = "CORE [COMMAND]",
    .summary = "Explore interactively, with jdmpview's commands; shows data, secrets included",
    .max_operand_count = UNLIMITED_OPERANDS,
    .options = {shell_options, format_options, core_options},
    .shows_data = true,
    .run = run_shell,
};
