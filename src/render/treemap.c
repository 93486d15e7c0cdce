/* Retained sizes as a squarified treemap (Bruls, Huizing and van Wijk), in boxes that scale with the page. */
#include "render/figures.h"

#include "model/report_json.h"
#include "render/xml.h"
#include "util/text.h"

#include <math.h>

enum { WIDTH = 900, HEIGHT = 440, HEADER = 22, MARGIN = 4, MAX_TILE_COUNT = 2000, HUES = 6 };

struct box {
    double x, y, width, height;
};

struct tile {
    const json_t *retainer; /* nullptr for the whole map */
    double bytes;
    struct box box; /* empty unless its parent had space for it */
    unsigned hue, depth;
    LIST(struct tile *) children;
};

static int compare_sizes(const void *first, const void *second)
{
    const struct tile *a = *(struct tile *const *)first, *b = *(struct tile *const *)second;
    return a->bytes < b->bytes ? 1 : a->bytes > b->bytes ? -1 : (a > b) - (a < b);
}

/* The worst aspect ratio in a row of that total area along `side`. */
static double get_worst_ratio(double total, double largest, double smallest, double side)
{
    return fmax(side * side * largest / (total * total), total * total / (side * side * smallest));
}

/* Lays a row of tiles along the shorter side of `free_area`, removes it from there, and returns its number of tiles. */
static size_t lay_out_row(struct tile **tiles, size_t count, double scale, struct box *free_area)
{
    const bool is_column = free_area->width >= free_area->height;
    const double side = is_column ? free_area->height : free_area->width, largest = tiles[0]->bytes * scale;
    double total = largest;
    size_t used = 1;
    for (; used < count; used++) {
        const double area = tiles[used]->bytes * scale;
        if (get_worst_ratio(total + area, largest, area, side) >
            get_worst_ratio(total, largest, tiles[used - 1]->bytes * scale, side))
            break;
        total += area;
    }
    const double thickness = total / side;
    double along = 0;
    for (size_t i = 0; i < used; i++) {
        const double length = tiles[i]->bytes * scale / thickness;
        tiles[i]->box = is_column ? (struct box){free_area->x, free_area->y + along, thickness, length}
                                  : (struct box){free_area->x + along, free_area->y, length, thickness};
        along += length;
    }
    *free_area =
        is_column
            ? (struct box){free_area->x + thickness, free_area->y, free_area->width - thickness, free_area->height}
            : (struct box){free_area->x, free_area->y + thickness, free_area->width, free_area->height - thickness};
    return used;
}

/* What the children do not account for stays bare. */
static void lay_out_children(struct tile *parent, struct box free_area)
{
    SORT(parent->children, compare_sizes);
    double sum = 0;
    FOR_EACH(child, parent->children) {
        sum += (*child)->bytes;
        (*child)->hue = parent->retainer ? parent->hue : (unsigned)(child - parent->children.items) % HUES;
        (*child)->depth = parent->depth + 1;
    }
    const double scale = free_area.width * free_area.height / fmax(1, fmax(sum, parent->bytes));
    for (size_t done = 0; done < parent->children.count && free_area.width >= 1 && free_area.height >= 1;)
        done += lay_out_row(parent->children.items + done, parent->children.count - done, scale, &free_area);
}

static void print_tile(FILE *out, struct arena *arena, const struct tile *tile)
{
    const struct box box = tile->box;
    const char *label = json_get_string_or(tile->retainer, "label", "?");
    const char *size = format_size(arena, json_get_count(tile->retainer, "retained_bytes"));
    fprintf(
        out,
        "<div class=\"tile hue%u\" style=\"left:%.2f%%;top:%.2f%%;width:%.2f%%;height:%.2f%%;--depth:%u\" title=\"%s ",
        tile->hue, 100 * box.x / WIDTH, 100 * box.y / HEIGHT, 100 * box.width / WIDTH, 100 * box.height / HEIGHT,
        tile->depth, size);
    print_xml(out, label);
    fputs("\">", out);
    if (box.width >= 3 * HEADER && box.height >= HEADER) {
        fprintf(out, "<span><b>%s</b> ", size);
        print_xml(out, label);
        fputs("</span>", out);
    }
    fputs("</div>\n", out);
}

void print_treemap(FILE *out, const json_t *retainers)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const size_t count = min_u64(json_array_size(retainers), MAX_TILE_COUNT);
    struct tile root = {0}, *tiles = ARENA_NEW(&arena, struct tile, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *retainer = tiles[i].retainer = json_array_get(retainers, i);
        const uint64_t bytes = json_get_count(retainer, "retained_bytes"), parent = json_get_count(retainer, "parent");
        tiles[i].bytes = (double)bytes;
        struct tile *owner = !json_get_path(retainer, "parent") ? &root : parent < i ? &tiles[parent] : nullptr;
        if (bytes && owner)
            PUSH(&arena, owner->children, &tiles[i]);
    }
    if (!root.children.count)
        return;
    fputs("<figure><div class=\"treemap\">\n", out);
    lay_out_children(&root, (struct box){0, 0, WIDTH, HEIGHT});
    /* Parents come first, so each box is known when its turn comes, and is painted below its children. */
    for (size_t i = 0; i < count; i++) {
        const struct box box = tiles[i].box;
        if (box.width < 2 || box.height < 2)
            continue;
        print_tile(out, &arena, &tiles[i]);
        if (box.width > 2 * HEADER && box.height > 2 * HEADER)
            lay_out_children(&tiles[i], (struct box){box.x + MARGIN, box.y + HEADER, box.width - 2 * MARGIN,
                                                     box.height - HEADER - MARGIN});
    }
    fputs("</div><figcaption>Each box is the memory that would be freed without it. Hover for the full "
          "name.</figcaption></figure>\n",
          out);
}
