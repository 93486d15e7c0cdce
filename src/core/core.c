#include "core/core.h"

#include "core/notes.h"
#include "core/reader.h"
#include "core/shrunk.h"
#include "util/text.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_SEGMENT_COUNT = 1 << 22 };

/* The three kinds of range all begin with their address. */
static int compare_addresses(const void *a, const void *b)
{
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The last item of a sorted list that starts at or below the address. */
#define FLOOR(list, member, wanted)                       \
    ({                                                    \
        size_t low_ = 0, high_ = (list).count;            \
        while (low_ < high_) {                            \
            const size_t middle_ = (low_ + high_) / 2;    \
            if ((list).items[middle_].member <= (wanted)) \
                low_ = middle_ + 1;                       \
            else                                          \
                high_ = middle_;                          \
        }                                                 \
        low_ ? &(list).items[low_ - 1] : nullptr;         \
    })

const struct segment *core_segment_at(const struct core *core, uint64_t address)
{
    const struct segment *segment = FLOOR(core->segments, address, address);
    return segment && address - segment->address < segment->size ? segment : nullptr;
}

const struct extent *core_extent_at(const struct core *core, uint64_t address)
{
    const struct extent *extent = FLOOR(core->extents, address, address);
    return extent && address - extent->address < extent->size ? extent : nullptr;
}

const struct file_mapping *core_mapping_at(const struct core *core, uint64_t address)
{
    const struct file_mapping *mapping = FLOOR(core->mappings, start, address);
    return mapping && address < mapping->end ? mapping : nullptr;
}

static bool read_header(const struct core *core, Elf64_Ehdr *header_ret, struct error *error)
{
    if (core->file_size < SELFMAG || memcmp(core->file, ELFMAG, SELFMAG) != 0)
        return FAIL(error, ERROR_WRONG_FORMAT, core->file_size ? "not an ELF core file" : "the file is empty");
    if (core->file_size < sizeof *header_ret)
        return FAIL(error, ERROR_TRUNCATED, "the ELF file is truncated after %zu bytes", core->file_size);
    if (core->file[EI_CLASS] != ELFCLASS64)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "a 32-bit ELF file; only 64-bit cores can be read, so give the JVM's javacore instead");
    if (!core_translate(core, 0, ELF_T_EHDR, header_ret, sizeof *header_ret))
        return FAIL(error, ERROR_CORRUPT, "the ELF header is corrupt");
    if (header_ret->e_type != ET_CORE)
        return FAIL(error, ERROR_WRONG_FORMAT, "an ELF program or library, not a core");
    return true;
}

/* With PN_XNUM the true count is in a section header at the end of the file, which may be cut off. */
static uint64_t count_program_headers(const struct core *core, const Elf64_Ehdr *header)
{
    if (header->e_phnum != PN_XNUM)
        return header->e_phnum;
    Elf64_Shdr section;
    if (header->e_shoff && core_translate(core, header->e_shoff, ELF_T_SHDR, &section, sizeof section))
        return section.sh_info;
    Elf64_Phdr first;
    if (core_translate(core, header->e_phoff, ELF_T_PHDR, &first, sizeof first) && first.p_offset > header->e_phoff)
        return (first.p_offset - header->e_phoff) / sizeof first;
    return PN_XNUM;
}

static void add_segment(struct core *core, struct arena *arena, const Elf64_Phdr *header)
{
    const uint64_t size = min_u64(header->p_memsz, UINT64_MAX - header->p_vaddr);
    const uint64_t dumped = min_u64(header->p_filesz, size);
    const uint64_t present = min_u64(dumped, core->file_size - min_u64(header->p_offset, core->file_size));
    if (size)
        PUSH(arena, core->segments,
             (struct segment){header->p_vaddr, size, dumped, present, header->p_offset, header->p_flags});
}

static int compare_file_offsets(const void *a, const void *b)
{
    return compare_u64(((const struct segment *)a)->file_offset, ((const struct segment *)b)->file_offset);
}

/* The JVM appends undumped segments to its core. If that was cut off, they lie where other segments should be. */
static void cut_overlaps(struct core *core)
{
    SORT(core->segments, compare_file_offsets);
    struct segment *previous = nullptr;
    uint64_t cut_at = UINT64_MAX;
    FOR_EACH(segment, core->segments) {
        if (!segment->present)
            continue;
        if (previous && segment->file_offset - previous->file_offset < previous->present) {
            previous->present = segment->file_offset - previous->file_offset;
            cut_at = min_u64(cut_at, segment->file_offset);
        }
        /* Past the cut, appended bytes cannot be told from the ones that were meant to be there. */
        if (segment->file_offset >= cut_at)
            segment->present = 0;
        else
            previous = segment;
    }
    SORT(core->segments, compare_addresses);
}

static void build_extents(struct core *core, struct diagnostics *diagnostics)
{
    uint64_t dumped = 0;
    struct extent *last = nullptr;
    FOR_EACH(segment, core->segments) {
        dumped += segment->dumped;
        core->missing_bytes += segment->dumped - segment->present;
        if (!segment->present)
            continue;
        const uint8_t *bytes = core->file + segment->file_offset;
        if (last && segment->address - last->address < last->size)
            report_corruption(diagnostics, "segments-overlap", "Two segments overlap at 0x%" PRIx64 ".",
                              segment->address);
        else if (last && last->address + last->size == segment->address && last->bytes + last->size == bytes)
            last->size += segment->present;
        else
            last = PUSH(diagnostics->arena, core->extents, (struct extent){segment->address, segment->present, bytes});
    }
    if (core->missing_bytes)
        report_corruption(diagnostics, "core-cut-off",
                          "The core is truncated: %s of its %s are missing. Check `ulimit -c` and the free disk space.",
                          format_size(diagnostics->arena, core->missing_bytes),
                          format_size(diagnostics->arena, dumped));
}

bool core_init(struct core *core, const uint8_t *bytes, size_t size, struct diagnostics *diagnostics,
               struct error *error)
{
    *core = (struct core){.file = bytes, .file_size = size};
    elf_version(EV_CURRENT);
    Elf64_Ehdr header;
    if (!read_header(core, &header, error))
        return false;
    core->big_endian = bytes[EI_DATA] == ELFDATA2MSB;
    core->cpu = cpu_find(header.e_machine, core->big_endian);
    if (!core->cpu)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "a core of an unsupported CPU (ELF machine %u); give the JVM's javacore instead", header.e_machine);
    const uint64_t count = count_program_headers(core, &header);
    if (count > MAX_SEGMENT_COUNT)
        return FAIL(error, ERROR_CORRUPT, "the core declares %" PRIu64 " segments; the limit is %d", count,
                    MAX_SEGMENT_COUNT);
    uint64_t note_budget = size; /* note segments that overlap must not multiply the work */
    for (uint64_t i = 0; i < count; i++) {
        Elf64_Phdr entry;
        if (!core_translate(core, header.e_phoff + i * sizeof entry, ELF_T_PHDR, &entry, sizeof entry))
            return FAIL(error, ERROR_TRUNCATED, "the core is truncated after %zu bytes, before any of its memory",
                        size);
        if (entry.p_type == PT_LOAD)
            add_segment(core, diagnostics->arena, &entry);
        if (entry.p_type == PT_NOTE) {
            read_notes(core, entry.p_offset, min_u64(entry.p_filesz, note_budget), diagnostics);
            note_budget -= min_u64(entry.p_filesz, note_budget);
        }
    }
    cut_overlaps(core);
    SORT(core->mappings, compare_addresses);
    build_extents(core, diagnostics);
    return !core->is_shrunk || apply_shrunk_note(core, diagnostics, error);
}
