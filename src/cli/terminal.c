#include "cli/terminal.h"

#include "model/credentials.h"
#include "util/progress.h"
#include "util/text.h"

#include <poll.h>
#include <unistd.h>

void print_error(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    SCOPED(arena_deinit) struct arena arena = {0};
    fputs("j9triage: ", stderr);
    print_escaped(stderr, mask_credentials(&arena, message));
    fputc('\n', stderr);
}

enum exit_status report_file_error(const char *path, const struct error *error)
{
    print_error("%s: %s", path, error->message);
    return STATUS_NOT_ANALYSED;
}

#define ERASE_LINE "\r\x1b[K"

static void draw_progress_line(const char *label, uint64_t done, uint64_t total)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    if (!label)
        fputs(ERASE_LINE, stderr);
    else if (total)
        fprintf(stderr, ERASE_LINE "%s: %d%%", label, (int)((double)min_u64(done, total) / (double)total * 100));
    else
        fprintf(stderr, ERASE_LINE "%s: %s", label, format_size(&arena, done));
}

void enable_progress_line(void)
{
    if (isatty(STDERR_FILENO) && !string_equals(getenv("TERM"), "dumb"))
        set_progress_callback(draw_progress_line);
}

bool is_output_pipe_closed(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP);
}
