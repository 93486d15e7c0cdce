/* !snapformat */
#include "shell/command.h"
#include "shell/redirect.h"
#include "shell/table.h"
#include "trace/core_reader.h"
#include "trace/print.h"
#include "vm/properties.h"

#include <unistd.h>

struct trace_request {
    const char *file, *jdk;
    struct j9t_number thread;
};

static bool read_request(struct shell *shell, struct trace_request *request)
{
    for (size_t i = 0; i < shell->words.count; i++) {
        const char *word = word_at(shell, i), *value = *word == '-' ? word_at(shell, ++i) : word;
        if (value && (value == word || string_equals(word, "-f")))
            request->file = value;
        else if (value && string_equals(word, "-d"))
            request->jdk = value;
        else if (!value || !string_equals(word, "-t"))
            return SHELL_FAIL(shell, "usage: !snapformat [[-f] FILE] [-d JDK] [-t THREAD]; for -s, use | grep");
        else if (parse_number(shell, value, 10, &request->thread.value))
            request->thread.known = true;
        else
            return false;
    }
    return true;
}

/* jdmpview takes the formats from its own JDK. The formatter checks that this one's are of the right version. */
static const char *find_local_jdk(struct shell *shell)
{
    const char *const homes[] = {vm_java_home(shell->vm), getenv("JAVA_HOME")};
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (homes[i] && access(TEXT(shell, "%s/lib/J9TraceFormat.dat", homes[i]), R_OK) == 0)
            return homes[i];
    return nullptr;
}

static bool print_trace(struct shell *shell, const struct trace_request *request, FILE *out)
{
    struct trace trace;
    if (!trace_from_core(&trace, shell->vm))
        return SHELL_FAIL(shell, "no trace buffers can be read");
    const struct dump_options *options = &shell->dump->options;
    const char *jdk = request->jdk ?: options->jdk ?: options->archived_files.count ? nullptr : find_local_jdk(shell);
    SCOPED(trace_formatter_deinit) struct trace_formatter formatter;
    trace_formatter_init(&formatter, &trace, jdk, options->archived_files, true);
    if (jdk)
        shell_print_line(shell, "Formatting trace using the format files of %s", jdk);
    else if (!formatter.line_by_id.count)
        shell_print_line(shell, "To format the tracepoints, give -d the JDK that wrote this trace.");
    trace_print_text(out, &formatter, request->thread);
    return true;
}

bool run_snapformat(struct shell *shell)
{
    struct trace_request request = {0};
    struct redirection redirection = {0};
    if (!read_request(shell, &request))
        return false;
    if (!request.file)
        return print_trace(shell, &request, shell->out);
    return redirection_open(shell, &redirection, request.file, false) &&
           redirection_close(shell, &redirection, print_trace(shell, &request, redirection.stream));
}
