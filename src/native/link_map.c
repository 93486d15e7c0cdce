/* The loader's own list of libraries, for cores whose NT_FILE note is absent or damaged. */
#include "core/reader.h"
#include "native/image.h"

#include <limits.h>

enum { LARGEST_LIBRARY = 1 << 30, LARGEST_DATA = 1 << 20 };

/* The public heads of r_debug and link_map, which are the same on every 64-bit Linux. */
enum { DEBUG_FIRST_LINK = 8, LINK_BASE = 0, LINK_NAME = 8, LINK_DYNAMIC = 16, LINK_NEXT = 24 };

static uint64_t find_debug_record(const struct native *native)
{
    FOR_EACH(image, native->images) {
        const uint64_t record = image_dynamic_value(native, image, DT_DEBUG);
        if (record)
            return record;
    }
    return 0;
}

/* qemu, for one, leaves out the headers. The library then reaches from its base to the end of its data. */
static void add_headless(struct native *native, uint64_t base, uint64_t dynamic, const char *path, image_list *list)
{
    const struct segment *data = core_segment_at(native->core, dynamic);
    if (!data || !core_segment_at(native->core, base) || dynamic - base > LARGEST_LIBRARY)
        return;
    /* The dynamic section is often in a read-only part, and then the variables and the zeroed ones follow. */
    for (int i = 0; i < 2; i++) {
        const struct segment *next = core_segment_at(native->core, data->address + data->size);
        data = next && next->flags == (PF_R | PF_W) && next->size <= LARGEST_DATA ? next : data;
    }
    PUSH(native->arena, *list,
         (struct image){.module = {.path = path, .base = base, .end = data->address + data->size}});
}

void complete_from_link_map(struct native *native)
{
    const uint64_t record = find_debug_record(native);
    struct reader reader = reader_of(native->core);
    struct map seen = {0};
    image_list headless = {0};
    uint64_t link = record ? read_u64(&reader, record + DEBUG_FIRST_LINK) : 0;
    for (; link && seen.count < MAX_MODULE_COUNT && map_add(&seen, link); link = read_u64(&reader, link + LINK_NEXT)) {
        const uint64_t dynamic = read_u64(&reader, link + LINK_DYNAMIC);
        struct image *image = image_at(native, dynamic);
        if (image && image->module.path)
            continue;
        const char *path = read_c_string(&reader, read_u64(&reader, link + LINK_NAME), PATH_MAX, native->arena);
        if (path && *path && image)
            image->module.path = path;
        else if (path && *path)
            add_headless(native, read_u64(&reader, link + LINK_BASE), dynamic, path, &headless);
    }
    map_deinit(&seen);
    FOR_EACH(image, headless)
        PUSH(native->arena, native->images, *image);
}
