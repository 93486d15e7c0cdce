/* The heap after each collection and the share of time in pauses, as two charts over one time axis. */
#include "render/figures.h"

#include "render/format.h"
#include "util/json.h"
#include "util/text.h"

#include <math.h>

static constexpr double LEFT = 84;
static constexpr double PLOT_WIDTH = 806;
static constexpr size_t MAX_POINT_COUNT = 1000;

struct chart {
    FILE *out;
    const json_t *samples;
    double top, height, max_value, duration_ms;
};

static void print_axes(const struct chart *chart, const char *title, const char *max_label)
{
    fprintf(chart->out,
            "<text x=\"%.0f\" y=\"%.0f\">%s</text><path class=\"axis\" d=\"M%.0f %.0fh%.0fv%.0fh-%.0fz\"/>"
            "<text class=\"end\" x=\"%.0f\" y=\"%.0f\">%s</text><text class=\"end\" x=\"%.0f\" y=\"%.0f\">0</text>\n",
            LEFT, chart->top - 8, title, LEFT, chart->top, PLOT_WIDTH, chart->height, PLOT_WIDTH, LEFT - 8,
            chart->top + 10, max_label, LEFT - 8, chart->top + chart->height);
}

static void print_series(const struct chart *chart, const char *member, const char *class_name)
{
    fprintf(chart->out, "<polyline class=\"%s\" points=\"", class_name);
    JSON_EACH(sample, chart->samples)
        if (sample_index < MAX_POINT_COUNT)
            fprintf(chart->out, "%.1f,%.1f ",
                    LEFT + PLOT_WIDTH * fmin((double)json_get_count(sample, "time_ms") / chart->duration_ms, 1),
                    chart->top + chart->height * (1 - (double)json_get_count(sample, member) / chart->max_value));
    fputs("\"/>\n", chart->out);
}

static uint64_t find_maximum(const json_t *samples, const char *member)
{
    uint64_t maximum = 1;
    JSON_EACH(sample, samples)
        maximum = max_u64(maximum, json_get_count(sample, member));
    return maximum;
}

void print_gc_chart(FILE *out, const json_t *history)
{
    const json_t *samples = json_get_path(history, "samples");
    if (json_array_size(samples) < 2)
        return;
    SCOPED(arena_deinit) struct arena arena = {};
    const uint64_t duration_ms = max_u64(json_get_count(history, "duration_ms"), 1);
    const uint64_t max_bytes = max_u64(find_maximum(samples, "heap_bytes"), find_maximum(samples, "used_bytes"));
    const uint64_t max_percent = (find_maximum(samples, "pause_permille") + 99) / 100 * 10;
    fputs("<figure><svg class=\"gc\" viewBox=\"0 0 900 370\" role=\"img\" aria-label=\"Heap use and pauses over "
          "time\">\n",
          out);
    const struct chart heap = {out, samples, 24, 180, (double)max_bytes, (double)duration_ms};
    print_axes(&heap, "Heap in use after collection, and heap size (dashed)", format_size(&arena, max_bytes));
    print_series(&heap, "heap_bytes", "size");
    print_series(&heap, "used_bytes", "used");
    const struct chart pauses = {out, samples, 244, 100, 10 * (double)max_percent, (double)duration_ms};
    print_axes(&pauses, "Time in pauses", arena_printf(&arena, "%.0f%%", (double)max_percent));
    print_series(&pauses, "pause_permille", "pauses");
    fprintf(out,
            "<text x=\"%.0f\" y=\"364\">start of the log</text><text class=\"end\" x=\"%.0f\" y=\"364\">%s</text>\n",
            LEFT, LEFT + PLOT_WIDTH, format_duration(&arena, duration_ms));
    fputs("</svg></figure>\n", out);
}
