#include "cli/command.h"
#include "cli/signal_handlers.h"
#include "util/arena.h"

#include <errno.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

/* Listings are megabytes of small writes. Only the main thread writes them. */
static void prepare_output(void)
{
    enum { BUFFER_SIZE = 1 << 16 };
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, xreallocarray(nullptr, BUFFER_SIZE, 1), _IOFBF, BUFFER_SIZE);
}

int main(int argc, char **argv)
{
    install_signal_handlers();
    enable_progress_line();
    prepare_output();
    const enum exit_status status = run_command_line(argc, argv);
    errno = 0;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !is_output_pipe_closed()) {
        print_error("cannot write to standard output: %s",
                    errno ? strerror(errno) : "it is closed or the disk is full");
        return STATUS_NOT_ANALYSED;
    }
    return (int)status;
}
