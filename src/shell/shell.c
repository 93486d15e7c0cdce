#include "shell/shell.h"

#include "shell/command.h"
#include "shell/filters.h"
#include "shell/line.h"
#include "shell/redirect.h"
#include "shell/table.h"

const char *command_in_line(const char *line)
{
    line += strspn(line, " \t\r\n");
    if (starts_with(line, "> "))
        line += 1 + strspn(line + 1, " \t\r\n");
    return *line && *line != '#' && !starts_with(line, "//") ? line : nullptr;
}

static bool run_through_filters(struct shell *shell, const struct shell_command *command, const struct line *line,
                                FILE *out)
{
    FILE **streams = ARENA_NEW(shell->arena, FILE *, line->stages.count + 1);
    size_t first = line->stages.count;
    streams[first] = out;
    while (first > 1 && (streams[first - 1] = open_filter(shell, &line->stages.items[first - 1], streams[first])))
        first--;
    shell->out = streams[first];
    const bool has_succeeded = first == 1 && command->run(shell);
    for (; first < line->stages.count; first++)
        fclose(streams[first]);
    return shell->is_interrupted ? SHELL_FAIL(shell, "interrupted") : has_succeeded;
}

static bool run_command(struct shell *shell, const char *text, FILE *out)
{
    struct line line;
    if (strnlen(text, MAX_LINE_LENGTH + 1) > MAX_LINE_LENGTH)
        return SHELL_FAIL(shell, "a line may have at most %d bytes", MAX_LINE_LENGTH);
    if (!parse_line(text, shell->arena, &line, &shell->error))
        return false;
    const struct shell_command *command = take_command(shell, &line.stages.items[0]);
    if (!command)
        return false;
    if (!line.file)
        return run_through_filters(shell, command, &line, out);
    struct redirection redirection = {0};
    return redirection_open(shell, &redirection, line.file, line.appends) &&
           redirection_close(shell, &redirection, run_through_filters(shell, command, &line, redirection.stream));
}

bool shell_run_line(struct shell *shell, const char *line, FILE *out)
{
    const char *text = command_in_line(line);
    struct arena *outer = begin_scratch(shell);
    shell->is_interrupted = false;
    const bool has_succeeded = !text || run_command(shell, text, out);
    end_scratch(shell, outer);
    return has_succeeded;
}
