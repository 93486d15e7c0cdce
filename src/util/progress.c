#include "util/progress.h"

#include <time.h>

constexpr uint64_t FIRST_DRAW_MS = 1000;
constexpr uint64_t REDRAW_MS = 100;

static progress_callback *report_progress;

void set_progress_callback(progress_callback *callback)
{
    report_progress = callback;
}

uint64_t get_monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_start(struct progress *progress, const char *label, uint64_t total)
{
    *progress = (struct progress){.label = label, .total = total, .next_draw_ms = get_monotonic_ms() + FIRST_DRAW_MS};
}

void progress_add(struct progress *progress, uint64_t amount)
{
    if (!report_progress)
        return;
    const uint64_t done = atomic_fetch_add(&progress->done, amount) + amount;
    const uint64_t now = get_monotonic_ms();
    uint64_t due = progress->next_draw_ms;
    if (now < due || !atomic_compare_exchange_strong(&progress->next_draw_ms, &due, now + REDRAW_MS))
        return;
    progress->is_shown = true;
    report_progress(progress->label, done, progress->total);
}

void progress_clear(struct progress *progress)
{
    if (atomic_exchange(&progress->is_shown, false))
        report_progress(nullptr, 0, 0);
}
