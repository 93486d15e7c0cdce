#pragma once

/* Interrupts and unreadable mapped files end the program with a message, and a closed pipe ends it without one. */
void install_signal_handlers(void);

/* From now on a closed pipe only makes writes fail, for a command whose exit status does not depend on its reader. */
void survive_closed_pipe(void);
