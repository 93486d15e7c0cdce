/* Finds the modules: by the mapped files in the core's notes, and by ELF headers in memory where those say nothing. */
#include "core/reader.h"
#include "model/library_owner.h"
#include "native/image.h"
#include "util/text.h"

enum {
    MOST_PROGRAM_HEADERS = 64,
    MOST_NOTE_BYTES = 4096,
    MOST_DYNAMIC_ENTRIES = 1024,
    LARGEST_VDSO = 256 * 1024,
    SMALLEST_PAGE = 4096,
};

const Elf64_Phdr *image_header(const struct image *image, uint32_t type)
{
    FOR_EACH(header, image->headers)
        if (header->p_type == type)
            return header;
    return nullptr;
}

const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address)
{
    FOR_EACH(header, image->headers)
        if (header->p_type == PT_LOAD && address - image->bias - header->p_vaddr < header->p_memsz)
            return header;
    return nullptr;
}

uint64_t image_dynamic_value(const struct native *native, const struct image *image, uint64_t tag)
{
    const Elf64_Phdr *dynamic = image_header(image, PT_DYNAMIC);
    struct reader reader = reader_of(native->core);
    for (uint64_t i = 0; dynamic && i < MOST_DYNAMIC_ENTRIES; i++) {
        const uint64_t entry = image->bias + dynamic->p_vaddr + i * sizeof(Elf64_Dyn);
        const uint64_t found = read_u64(&reader, entry);
        if (found == DT_NULL)
            break;
        if (found == tag)
            return read_u64(&reader, entry + offsetof(Elf64_Dyn, d_un));
    }
    return 0;
}

uint64_t image_dynamic_address(const struct native *native, const struct image *image, uint64_t tag)
{
    const uint64_t value = image_dynamic_value(native, image, tag);
    return !value || image_segment_at(image, value) ? value : value + image->bias;
}

static bool read_structure(const struct core *core, uint64_t address, Elf_Type type, void *structure_ret, size_t size)
{
    struct reader reader = reader_of(core);
    Elf_Data data = {.d_buf = structure_ret, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    return read_bytes(&reader, address, size, structure_ret) &&
           elf64_xlatetom(&data, &data, core->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
}

static const char *read_build_id(const struct native *native, uint64_t notes, uint64_t size)
{
    struct reader reader = reader_of(native->core);
    Elf64_Nhdr note;
    for (uint64_t offset = 0; offset + sizeof note < min_u64(size, MOST_NOTE_BYTES);) {
        if (!read_structure(native->core, notes + offset, ELF_T_WORD, &note, sizeof note))
            break;
        offset += sizeof note + round_up(note.n_namesz, 4);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU") {
            uint8_t id[64];
            const bool is_whole = note.n_descsz <= sizeof id && read_bytes(&reader, notes + offset, note.n_descsz, id);
            return is_whole ? format_hex(native->arena, id, note.n_descsz) : nullptr;
        }
        offset += round_up(note.n_descsz, 4);
    }
    return nullptr;
}

static bool starts_like_elf(const struct core *core, uint64_t address)
{
    const struct span start = peek(core, address);
    return start.size >= sizeof(Elf64_Ehdr) && memcmp(start.bytes, ELFMAG, SELFMAG) == 0;
}

/* Fills in all but the names, from the headers at the image's base. */
static bool read_image(const struct native *native, struct image *image)
{
    const uint64_t base = image->module.base;
    Elf64_Ehdr file;
    if (!starts_like_elf(native->core, base) || !read_structure(native->core, base, ELF_T_EHDR, &file, sizeof file) ||
        file.e_machine != native->core->cpu->elf_machine || file.e_phnum > MOST_PROGRAM_HEADERS)
        return false;
    for (size_t i = 0; i < file.e_phnum; i++) {
        Elf64_Phdr header;
        if (!read_structure(native->core, base + file.e_phoff + i * sizeof header, ELF_T_PHDR, &header, sizeof header))
            return false;
        PUSH(native->arena, image->headers, header);
    }
    const Elf64_Phdr *first = image_header(image, PT_LOAD);
    if (!first)
        return false;
    image->bias = base - (first->p_vaddr - first->p_offset);
    FOR_EACH(header, image->headers) {
        const uint64_t start = image->bias + header->p_vaddr;
        if (header->p_type == PT_LOAD)
            image->module.end = max_u64(image->module.end, round_up(start + header->p_memsz, SMALLEST_PAGE));
        if (header->p_type == PT_NOTE && !image->module.build_id)
            image->module.build_id = read_build_id(native, start, header->p_filesz);
    }
    return image->module.end > base;
}

/* A library that is mapped as plain data, as profilers do, does not have its segments where the loader puts them. */
static bool is_loaded(const struct core *core, const struct image *image)
{
    FOR_EACH(header, image->headers) {
        const uint64_t start = image->bias + header->p_vaddr;
        const struct file_mapping *mapping = core_mapping_at(core, start);
        if (header->p_type == PT_LOAD && header->p_flags & PF_W && header->p_filesz && mapping &&
            mapping->file_offset + (start - mapping->start) != header->p_offset)
            return false;
    }
    return true;
}

/* For a file whose headers are lost: it is a module if a part of it is executable. */
static bool measure_by_mappings(const struct core *core, const struct file_mapping *first, struct image *image)
{
    bool has_code = false;
    const struct file_mapping *end = core->mappings.items + core->mappings.count;
    for (const struct file_mapping *mapping = first; mapping < end && string_equals(mapping->path, first->path);
         mapping++) {
        if (mapping != first && !mapping->file_offset)
            break;
        const struct segment *segment = core_segment_at(core, mapping->start);
        has_code |= segment && segment->flags & PF_X;
        image->module.end = mapping->end;
    }
    return has_code || ends_with(first->path, ".so") || string_contains(get_base_name(first->path), ".so.");
}

static bool add_image(struct native *native, const struct image *image)
{
    if (native->images.count == MAX_MODULE_COUNT) {
        report_warning(native->diagnostics, "too-many-libraries", "Only the first %d libraries are read.",
                       MAX_MODULE_COUNT);
        return false;
    }
    PUSH(native->arena, native->images, *image);
    return true;
}

static void add_mapped_files(struct native *native)
{
    const struct core *core = native->core;
    const struct image *last = nullptr;
    FOR_EACH(mapping, core->mappings) {
        /* A small library's data can start in the file's first page too. */
        if (mapping->file_offset || (last && mapping->start < last->module.end && mapping > core->mappings.items &&
                                     string_equals(mapping->path, mapping[-1].path)))
            continue;
        struct image image = {.module.base = mapping->start};
        if (!read_image(native, &image)) {
            image = (struct image){.module.base = mapping->start};
            if (!measure_by_mappings(core, mapping, &image))
                continue;
        } else if (!is_loaded(core, &image)) {
            continue;
        }
        const size_t suffix = ends_with(mapping->path, " (deleted)") ? strlen(" (deleted)") : 0;
        image.module.path = convert_to_utf8(native->arena, mapping->path, strlen(mapping->path) - suffix);
        if (!add_image(native, &image))
            return;
        last = &native->images.items[native->images.count - 1];
    }
}

/* With the notes whole, this finds only the kernel's vDSO. */
static void add_unnamed_images(struct native *native)
{
    const struct core *core = native->core;
    const uint64_t named_up_to = core->mappings.count ? core->mappings.items[core->mappings.count - 1].end : 0;
    uint64_t end = 0;
    FOR_EACH(segment, core->segments) {
        const bool may_be_vdso = segment->flags & PF_X && segment->size <= LARGEST_VDSO;
        if (segment->address < end || (segment->address < named_up_to && !may_be_vdso) ||
            core_mapping_at(core, segment->address))
            continue;
        struct image image = {.module.base = segment->address};
        if (!read_image(native, &image))
            continue;
        if (!add_image(native, &image))
            break;
        end = image.module.end;
    }
}

static const char *own_name(const struct native *native, const struct image *image)
{
    const uint64_t offset = image_dynamic_value(native, image, DT_SONAME);
    struct reader reader = reader_of(native->core);
    const uint64_t strings = image_dynamic_address(native, image, DT_STRTAB);
    const char *name = offset ? read_c_string(&reader, strings + offset, 255, native->arena) : nullptr;
    if (name && *name)
        return name;
    const bool is_program = !offset && (image_header(image, PT_INTERP) || !image->bias);
    return is_program && native->core->program ? native->core->program : "unnamed";
}

static int compare_bases(const void *a, const void *b)
{
    return compare_u64(((const struct image *)a)->module.base, ((const struct image *)b)->module.base);
}

void list_images(struct native *native)
{
    if (native->is_listed)
        return;
    native->is_listed = true;
    add_mapped_files(native);
    const size_t named = native->images.count;
    add_unnamed_images(native);
    SORT(native->images, compare_bases);
    if (native->images.count > named + 1 || !named) {
        complete_from_link_map(native);
        SORT(native->images, compare_bases);
    }
    for (size_t i = 0; i < native->images.count; i++) {
        struct module *module = &native->images.items[i].module;
        if (!module->path)
            module->path = own_name(native, &native->images.items[i]);
        module->name = get_base_name(module->path);
        native->images.items[i].owner = get_library_owner(module->path, nullptr);
        if (i + 1 < native->images.count)
            module->end = min_u64(module->end, native->images.items[i + 1].module.base);
    }
}

static int compare_to_image(const void *address, const void *image)
{
    const struct module *module = &((const struct image *)image)->module;
    return *(const uint64_t *)address < module->base ? -1 : *(const uint64_t *)address >= module->end;
}

struct image *image_at(struct native *native, uint64_t address)
{
    list_images(native);
    if (!native->images.count)
        return nullptr;
    return bsearch(&address, native->images.items, native->images.count, sizeof(struct image), compare_to_image);
}
