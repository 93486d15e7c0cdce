/* A deadlock as a ring in SVG: threads and locks take turns, and each arrow leads to what stands in the way. */
#include "render/figures.h"

#include "model/report_json.h"
#include "render/format.h"
#include "render/xml.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <math.h>
#include <string.h>

enum { MAX_THREAD_COUNT = 12, BOX_WIDTH = 250, BOX_HEIGHT = 46, ARROW_SPAN = 120, MAX_LABEL_LENGTH = 28 };

struct point {
    double x, y;
};

/* The ring runs down the right column and back up the left one. */
static struct point get_node_position(size_t node, size_t threads)
{
    const bool is_returning = node >= threads;
    const size_t row = is_returning ? 2 * threads - 1 - node : node;
    return (struct point){BOX_WIDTH / 2.0 + 2 + (is_returning ? 0 : BOX_WIDTH + ARROW_SPAN),
                          BOX_HEIGHT / 2.0 + 2 + (double)row * (BOX_HEIGHT + ARROW_SPAN / 2.0)};
}

static void print_arrow(FILE *out, struct point from, struct point to, const char *label)
{
    const bool is_level = fabs(from.y - to.y) < 1;
    const double length = hypot(to.x - from.x, to.y - from.y) - (is_level ? BOX_WIDTH : BOX_HEIGHT) - 8;
    const struct point middle = {(from.x + to.x) / 2, (from.y + to.y) / 2};
    fprintf(out,
            "<path class=\"arrow\" transform=\"translate(%.0f %.0f) rotate(%.0f)\" d=\"M%.0f 0H%.0fm-8 -5l8 5l-8 5\"/>",
            middle.x, middle.y, atan2(to.y - from.y, to.x - from.x) * 180 / M_PI, -length / 2, length / 2);
    fprintf(out, "<text class=\"note%s\" x=\"%.0f\" y=\"%.0f\">%s</text>\n", is_level ? "" : " beside",
            middle.x + (is_level ? 0 : 10), middle.y + (is_level ? -9 : 4), label);
}

static void print_label(FILE *out, struct arena *arena, const char *class_name, struct point position, const char *text)
{
    fprintf(out, "<text class=\"%s\" x=\"%.0f\" y=\"%.0f\">", class_name, position.x, position.y);
    print_xml(out, truncate_text(arena, escape_text(arena, text), MAX_LABEL_LENGTH));
    fputs("</text>", out);
}

static void print_node(FILE *out, struct arena *arena, struct point position, const json_t *step, bool is_thread)
{
    const char *name = json_get_string_or(step, is_thread ? "thread" : "lock", "?");
    fprintf(out, "<g class=\"%s\"><title>", is_thread ? "thread" : "lock");
    print_xml(out, name);
    fprintf(out, "</title><rect x=\"%.0f\" y=\"%.0f\" width=\"%d\" height=\"%d\" rx=\"%d\"/>",
            position.x - BOX_WIDTH / 2.0, position.y - BOX_HEIGHT / 2.0, BOX_WIDTH, BOX_HEIGHT,
            is_thread ? BOX_HEIGHT / 2 : 4);
    const char *note = "thread";
    if (!is_thread) {
        const char *address = strrchr(name, '@');
        note =
            append_if_present(arena, json_get_string_or(step, "how", "lock"), " ", address ? address + 1 : nullptr, "");
        name = get_base_name(address ? arena_strndup(arena, name, (size_t)(address - name)) : name);
    }
    print_label(out, arena, "name", (struct point){position.x, position.y - 2}, name);
    print_label(out, arena, "note", (struct point){position.x, position.y + 14}, note);
    fputs("</g>\n", out);
}

void print_lock_cycle(FILE *out, const json_t *steps)
{
    const size_t threads = json_array_size(steps);
    if (!threads || threads > MAX_THREAD_COUNT)
        return;
    SCOPED(arena_deinit) struct arena arena = {0};
    fprintf(out,
            "<figure><svg class=\"cycle\" role=\"img\" aria-label=\"A lock cycle of %s\" viewBox=\"0 0 %d %.0f\">\n",
            format_count(&arena, threads, "thread"), 2 * BOX_WIDTH + ARROW_SPAN + 4,
            get_node_position(threads - 1, threads).y + BOX_HEIGHT / 2.0 + 2);
    /* The ring starts at the top left. */
    for (size_t node = 0; node < 2 * threads; node++) {
        const struct point position = get_node_position((node + 2 * threads - 1) % (2 * threads), threads);
        print_node(out, &arena, position, json_array_get(steps, node / 2), node % 2 == 0);
        if (threads > 1 || node == 0)
            print_arrow(out, position, get_node_position(node, threads), node % 2 == 0 ? "waits for" : "held by");
    }
    fputs("</svg></figure>\n", out);
}
