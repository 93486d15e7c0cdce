/* Finds a module's file and its debug file. Nothing is taken on its name alone, and nothing is fetched. */
#include "native/image.h"
#include "util/text.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_PATH_SUFFIX_COUNT = 8 };

struct file_lookup {
    struct native *native;
    const struct module *module;
    struct elf_file *file;
    const char *mismatched_path; /* a file of the right name with another build ID */
};

const char *format_hex(struct arena *arena, const uint8_t *bytes, size_t size)
{
    char *text = ARENA_NEW(arena, char, 2 * size + 1);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return size ? text : nullptr;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    free(file->copy);
    *file = (struct elf_file){.was_sought = file->was_sought};
}

/* libelf writes to its image when it expands a compressed section, so these two give it a private one. */
static bool open_elf_path(struct elf_file *file, const char *path)
{
    struct error error;
    const int descriptor = open_regular_file(path, &error);
    if (descriptor < 0)
        return false;
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, nullptr);
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(descriptor);
    return true;
}

static void open_archived_elf(struct elf_file *file, const struct archived_file *archived)
{
    file->copy = memcpy(xcalloc(archived->file.size, 1), archived->file.bytes, archived->file.size);
    file->elf = elf_memory(file->copy, archived->file.size);
}

static const char *read_file_build_id(struct arena *arena, Elf *elf)
{
    const void *id;
    const ssize_t size = elf && elf64_getehdr(elf) ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    return size > 0 ? format_hex(arena, id, (size_t)size) : nullptr;
}

static bool keep_if_same_build(struct file_lookup *lookup, const char *path)
{
    struct arena *arena = lookup->native->arena;
    if (string_equals(read_file_build_id(arena, lookup->file->elf), lookup->module->build_id)) {
        lookup->file->path = arena_strdup(arena, path);
        return true;
    }
    elf_file_close(lookup->file);
    lookup->mismatched_path = arena_strdup(arena, path);
    return false;
}

PRINTF_LIKE(2) static bool try_path(struct file_lookup *lookup, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return length < PATH_MAX && open_elf_path(lookup->file, path) && keep_if_same_build(lookup, path);
}

/* Tries each ending of `path`, so that `directory` may be a whole root, a JDK or a flat set of files. */
static bool try_directory(struct file_lookup *lookup, const char *directory, const char *path)
{
    if (!directory)
        return false;
    const char *slash = path + strlen(path);
    for (int i = 0; i < MAX_PATH_SUFFIX_COUNT && (slash = memrchr(path, '/', (size_t)(slash - path))); i++)
        if (slash > path && try_path(lookup, "%s%s", directory, slash))
            return true;
    return try_path(lookup, "%s/%s", directory, path + (*path == '/'));
}

/* A debug file has its library's section headers, but no code behind them. */
static bool has_code_section(Elf *elf)
{
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == SHT_PROGBITS && header->sh_flags & SHF_EXECINSTR)
            return true;
    }
    return false;
}

static uint64_t get_archived_key(const char *build_id, bool is_debug_file)
{
    return XXH3_64bits_withSeed(build_id, strlen(build_id), is_debug_file);
}

/* Of several files with one build ID, the largest has the most symbols. */
static void index_archived_files(struct native *native)
{
    FOR_EACH(archived, native->options.archived_files) {
        Elf *elf = elf_memory((char *)archived->file.bytes, archived->file.size);
        const char *build_id = read_file_build_id(native->arena, elf);
        if (build_id) {
            const uint64_t key = get_archived_key(build_id, !has_code_section(elf));
            const struct archived_file *other = map_find_pointer(&native->archived_files_by_id, key);
            if (!other || other->file.size < archived->file.size)
                map_put_pointer(&native->archived_files_by_id, key, archived);
        }
        elf_end(elf);
    }
}

static bool try_archived_files(struct file_lookup *lookup, bool is_debug_file)
{
    struct native *native = lookup->native;
    if (!native->archived_files_by_id.count)
        index_archived_files(native);
    const struct archived_file *match =
        map_find_pointer(&native->archived_files_by_id, get_archived_key(lookup->module->build_id, is_debug_file));
    if (match) {
        open_archived_elf(lookup->file, match);
        return keep_if_same_build(lookup, match->name);
    }
    FOR_EACH(archived, native->options.archived_files)
        if (string_equals(get_entry_base_name(archived->name), lookup->module->name))
            lookup->mismatched_path = archived->name;
    return false;
}

Elf *image_file(struct native *native, struct image *image)
{
    if (image->file.was_sought || !image->module.build_id)
        return image->file.elf;
    image->file.was_sought = true;
    struct file_lookup lookup = {native, &image->module, &image->file, nullptr};
    if (try_archived_files(&lookup, false) || try_directory(&lookup, native->options.sysroot, image->module.path) ||
        try_directory(&lookup, native->options.jdk, image->module.path))
        return image->file.elf;
    /* That the host has another build is usual. That the user's own choice has is worth a word. */
    const char *rejected_path = lookup.mismatched_path;
    if (!(*image->module.path == '/' && try_path(&lookup, "%s", image->module.path)) && rejected_path)
        report_warning(native->diagnostics, "library-differs", "%s is not used: the core's %s has build ID %s.",
                       rejected_path, image->module.name, image->module.build_id);
    return image->file.elf;
}

static bool try_debug_root(struct file_lookup *lookup, const char *root)
{
    const char *id = lookup->module->build_id;
    return root && try_path(lookup, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2);
}

/* The JDK's debug image has libj9vm29.debuginfo beside libj9vm29.so. */
static bool try_debug_link(struct file_lookup *lookup, const struct elf_file *library)
{
    GElf_Word checksum;
    const char *name = library->elf ? get_base_name(dwelf_elf_gnu_debuglink(library->elf, &checksum)) : nullptr;
    if (!name || library->copy)
        return false;
    const int directory = (int)(get_base_name(library->path) - library->path);
    return try_path(lookup, "%.*s%s", directory, library->path, name) ||
           try_path(lookup, "%.*s.debug/%s", directory, library->path, name);
}

/* A debug image that was not copied over its JDK has the JDK's directories, and no library to link from. */
static bool try_debug_image(struct file_lookup *lookup, const char *directory)
{
    const char *path = lookup->module->path;
    return directory && ends_with(path, ".so") &&
           try_directory(
               lookup, directory,
               arena_printf(lookup->native->arena, "%.*s.debuginfo", (int)(strlen(path) - strlen(".so")), path));
}

Elf *image_debug_file(struct native *native, struct image *image)
{
    if (image->debug_file.was_sought || !image->module.build_id)
        return image->debug_file.elf;
    image->debug_file.was_sought = true;
    image_file(native, image);
    struct file_lookup lookup = {native, &image->module, &image->debug_file, nullptr};
    if (!try_archived_files(&lookup, true) && !try_debug_link(&lookup, &image->file) &&
        !try_debug_image(&lookup, native->options.jdk) && !try_debug_image(&lookup, native->options.sysroot) &&
        !try_debug_root(&lookup, native->options.sysroot))
        try_debug_root(&lookup, "");
    return image->debug_file.elf;
}

bool add_file_image(struct native *native, struct core *core, const struct archived_file *source, uint64_t base)
{
    native->is_listed = true;
    struct image *image = PUSH(native->arena, native->images, (struct image){.owner = J9T_OWNER_JDK, .bias = base});
    image->file = (struct elf_file){.was_sought = true, .path = source->name};
    elf_version(EV_CURRENT);
    if (source->file.bytes)
        open_archived_elf(&image->file, source);
    else
        open_elf_path(&image->file, source->name);
    Elf *elf = image->file.elf;
    const Elf64_Ehdr *header = elf ? elf64_getehdr(elf) : nullptr;
    if (!header || header->e_type != ET_DYN)
        return false;
    core->big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    core->cpu = cpu_find(header->e_machine, core->big_endian);
    image->module = (struct module){source->name, get_entry_base_name(source->name), base, base,
                                    read_file_build_id(native->arena, elf)};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        PUSH(native->arena, image->headers, segment);
        if (segment.p_type == PT_LOAD)
            image->module.end = max_u64(image->module.end, base + segment.p_vaddr + segment.p_memsz);
    }
    return core->cpu != nullptr;
}

struct span constant_bytes_at(struct native *native, uint64_t address)
{
    const struct span dumped = peek(native->core, address);
    struct image *image = dumped.size ? nullptr : image_at(native, address);
    const Elf64_Phdr *segment = image ? image_segment_at(image, address) : nullptr;
    if (!segment || segment->p_flags & PF_W)
        return dumped;
    size_t file_size = 0;
    const char *file = elf_rawfile(image_file(native, image), &file_size);
    const uint64_t within = address - image->bias - segment->p_vaddr;
    const uint64_t offset = segment->p_offset + within;
    if (!file || within >= segment->p_filesz || offset >= file_size)
        return dumped;
    return (struct span){(const uint8_t *)file + offset, min_u64(segment->p_filesz - within, file_size - offset)};
}
