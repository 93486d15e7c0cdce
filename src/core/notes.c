#include "core/notes.h"

#include "core/reader.h"
#include "core/shrunk.h"
#include "core/signals.h"
#include "util/text.h"

#include <string.h>

struct note {
    const uint8_t *bytes;
    uint64_t size;
};

bool core_translate(const struct core *core, uint64_t offset, Elf_Type type, void *structure_ret, size_t size)
{
    if (offset > core->file_size || size > core->file_size - offset)
        return false;
    memcpy(structure_ret, core->file + offset, size);
    Elf_Data data = {.d_buf = structure_ret, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    return elf64_xlatetom(&data, &data, core->file[EI_DATA]) != nullptr;
}

static bool read_thread(struct core *core, struct arena *arena, struct note note)
{
    if (note.size < PRSTATUS_REGISTERS)
        return false;
    struct core_thread thread = {
        .tid = (uint32_t)decode_integer(note.bytes + PRSTATUS_TID, 4, core->big_endian),
        .current_signal = (uint32_t)decode_integer(note.bytes + PRSTATUS_SIGNAL, 2, core->big_endian),
    };
    for (size_t i = 0; i < core->cpu->register_count; i++) {
        const uint64_t offset = PRSTATUS_REGISTERS + core->cpu->registers[i].prstatus_offset;
        if (offset + 8 > note.size)
            return false;
        set_register(&thread.registers, i, decode_integer(note.bytes + offset, 8, core->big_endian));
    }
    PUSH(arena, core->threads, thread);
    return true;
}

/* A count and a page size, then start, end and page offset of each mapping, then their paths. */
static bool read_mappings(struct core *core, struct arena *arena, struct note note)
{
    if (note.size < 16)
        return false;
    const uint64_t count = decode_integer(note.bytes, 8, core->big_endian);
    const uint64_t page_size = decode_integer(note.bytes + 8, 8, core->big_endian);
    if (count > (note.size - 16) / 24)
        return false;
    uint64_t path_offset = 16 + count * 24;
    for (uint64_t i = 0; i < count; i++) {
        const char *path = (const char *)note.bytes + path_offset;
        const size_t length = strnlen(path, note.size - path_offset);
        if (path_offset + length == note.size)
            return false;
        path_offset += length + 1;
        const uint8_t *entry = note.bytes + 16 + i * 24;
        PUSH(arena, core->mappings,
             (struct file_mapping){decode_integer(entry, 8, core->big_endian),
                                   decode_integer(entry + 8, 8, core->big_endian),
                                   decode_integer(entry + 16, 8, core->big_endian) * page_size, path});
    }
    return true;
}

static bool read_note(struct core *core, struct arena *arena, uint32_t type, struct note note)
{
    switch (type) {
    case NT_PRSTATUS:
        return read_thread(core, arena, note);
    case NT_FILE:
        return read_mappings(core, arena, note);
    case NT_SIGINFO:
        if (note.size >= SIGNAL_INFO_SIZE && core->threads.count)
            core->threads.items[core->threads.count - 1].signal = decode_signal_info(note.bytes, core->big_endian);
        return note.size >= SIGNAL_INFO_SIZE;
    case NT_PRPSINFO:
        if (note.size < PRPSINFO_NAME + PRPSINFO_NAME_SIZE)
            return false;
        const char *name = (const char *)note.bytes + PRPSINFO_NAME;
        core->program = convert_to_utf8(arena, name, strnlen(name, PRPSINFO_NAME_SIZE));
        return true;
    default:
        return true;
    }
}

static bool has_name(const struct core *core, const Elf64_Nhdr *header, uint64_t offset, const char *name)
{
    return header->n_namesz == strlen(name) + 1 && memcmp(core->file + offset, name, header->n_namesz) == 0;
}

void read_notes(struct core *core, uint64_t offset, uint64_t size, struct diagnostics *diagnostics)
{
    offset = min_u64(offset, core->file_size);
    const uint64_t end = offset + min_u64(size, core->file_size - offset);
    bool sound = end - offset == size;
    Elf64_Nhdr header;
    while (offset + sizeof header <= end && core_translate(core, offset, ELF_T_WORD, &header, sizeof header)) {
        const uint64_t name = offset + sizeof header;
        const uint64_t content = name + round_up(header.n_namesz, 4);
        /* Even a part of this note is taken, so that its core is refused and not read as an ordinary one. */
        if (content <= end && header.n_type == SHRUNK_NOTE_TYPE && has_name(core, &header, name, SHRUNK_NOTE_NAME)) {
            core->is_shrunk = true;
            core->shrunk_note = core->file + content;
            core->shrunk_note_size = min_u64(header.n_descsz, end - content);
        }
        if (content + header.n_descsz > end) {
            sound = false;
            break;
        }
        if (header.n_type == HEAP_LEAK_NOTE_TYPE && has_name(core, &header, name, SHRUNK_NOTE_NAME))
            core->saved_heap_leak =
                arena_strndup(diagnostics->arena, (const char *)core->file + content, header.n_descsz);
        const struct note note = {core->file + content, header.n_descsz};
        if (has_name(core, &header, name, "CORE"))
            sound &= read_note(core, diagnostics->arena, header.n_type, note);
        offset = content + round_up(header.n_descsz, 4);
    }
    if (!sound)
        report_corruption(diagnostics, "notes-damaged",
                          "The core's ELF notes are truncated or corrupt: registers and library names may be missing.");
}
