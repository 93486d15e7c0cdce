#include "native/native.h"

#include "native/image.h"
#include "native/unwind.h"

struct native *native_create(const struct core *core, const struct native_options *options,
                             struct diagnostics *diagnostics)
{
    struct native *native = ARENA_NEW(diagnostics->arena, struct native, 1);
    *native =
        (struct native){.core = core, .options = *options, .diagnostics = diagnostics, .arena = diagnostics->arena};
    return native;
}

void native_destroy(struct native *native)
{
    if (!native)
        return;
    FOR_EACH(rules, native->rules)
        free(*rules);
    FOR_EACH(image, native->images) {
        dwarf_cfi_end(image->cfi);
        dwarf_end(image->lines);
        elf_file_close(&image->in_core);
        elf_file_close(&image->file);
        elf_file_close(&image->debug_file);
    }
    map_deinit(&native->archived_files_by_id);
    map_deinit(&native->symbol_by_address);
    map_deinit(&native->rules_by_pc);
    map_deinit(&native->frame_by_pc);
}

size_t native_module_count(struct native *native)
{
    list_images(native);
    return native->images.count;
}

const struct module *native_module(struct native *native, size_t index)
{
    return index < native_module_count(native) ? &native->images.items[index].module : nullptr;
}

const struct module *native_module_at(struct native *native, uint64_t address)
{
    const struct image *image = image_at(native, address);
    return image ? &image->module : nullptr;
}

bool native_is_code(struct native *native, uint64_t address)
{
    const struct image *image = image_at(native, address);
    if (!image)
        return false;
    if (!image->headers.count) {
        const struct segment *segment = core_segment_at(native->core, address);
        return segment && segment->flags & PF_X;
    }
    const Elf64_Phdr *segment = image_segment_at(image, address);
    return segment && segment->p_flags & PF_X;
}

bool native_is_generated_code(struct native *native, uint64_t address)
{
    const struct segment *segment = core_segment_at(native->core, address);
    return segment && segment->flags & PF_X && !image_at(native, address) && address >> 63 == 0;
}

bool native_has_code(struct native *native, uint64_t address)
{
    return constant_bytes_at(native, address).size;
}
