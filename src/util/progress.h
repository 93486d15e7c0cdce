/* Progress of long operations. It is reported once an operation has taken a second, and then ten times a second. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* `label` is nullptr when the operation ends. Any thread may call it. */
typedef void progress_callback(const char *label, uint64_t done, uint64_t total);

/* Like the terminal, the callback belongs to the whole process. Set it before any work starts. */
void set_progress_callback(progress_callback *callback);

struct progress {
    const char *label;
    uint64_t total; /* 0 if it is not known: then the work is counted in bytes */
    atomic_bool is_shown;
    _Atomic uint64_t done, next_draw_ms;
};

/* Reads the monotonic clock. */
uint64_t get_monotonic_ms(void);

void progress_start(struct progress *progress, const char *label, uint64_t total);
/* Safe from any thread. It reads the clock, so call it for a region or a buffer, not for an object. */
void progress_add(struct progress *progress, uint64_t amount);
/* Ends the display. Call it before printing anything, and at the end. */
void progress_clear(struct progress *progress);
