#include "cli/signal_handlers.h"

#include "cli/terminal.h"
#include "util/output_file.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void write_message(const char *message)
{
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message, strlen(message));
}

/* Termination by the signal itself tells a calling script to stop too. */
static void handle_interrupt(int number)
{
    remove_temporary_output_files();
    write_message(isatty(STDERR_FILENO) ? "\r\x1b[Kj9triage: interrupted\n" : "j9triage: interrupted\n");
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_bus_error(int)
{
    remove_temporary_output_files();
    write_message("j9triage: an input file shrank or became unreadable while it was in use\n");
    _exit(STATUS_NOT_ANALYSED);
}

/* For any pipe but standard output, the write fails and is reported. */
static void handle_broken_pipe(int)
{
    const int saved_errno = errno;
    if (is_output_pipe_closed()) {
        remove_temporary_output_files();
        _exit(STATUS_OK);
    }
    errno = saved_errno;
}

static void set_handler(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, nullptr);
}

void install_signal_handlers(void)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(interrupts); i++) {
        struct sigaction inherited;
        if (sigaction(interrupts[i], nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN) /* as under nohup */
            set_handler(interrupts[i], handle_interrupt);
    }
    set_handler(SIGBUS, handle_bus_error);
    set_handler(SIGPIPE, handle_broken_pipe);
    set_handler(SIGXFSZ, SIG_IGN);
    set_handler(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would discard the exit statuses of children */
}

void survive_closed_pipe(void)
{
    set_handler(SIGPIPE, SIG_IGN);
}
