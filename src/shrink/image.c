#include "shrink/image.h"

#include "core/notes.h"
#include "core/signals.h"

#include <libelf.h>
#include <string.h>

/* jdmpview counts segments in a signed 16-bit number, and fails on a structure that ends outside its segment. */
enum { MAX_LOAD_COUNT = 30000, LOAD_ALIGNMENT = 256, MIN_LOAD_GAP = 2048 };
enum { PRPSINFO_SIZE = 136, PRPSINFO_PID = 24, SIGINFO_NOTE_SIZE = 128, PRSTATUS_TAIL = 8, MAX_PRSTATUS_SIZE = 512 };

static void encode_integer(uint8_t *bytes, size_t size, uint64_t value, bool big_endian)
{
    for (size_t i = 0; i < size; i++)
        bytes[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

void encode_signal_info(const struct signal_info *signal, bool big_endian, uint8_t bytes_ret[static 24])
{
    memset(bytes_ret, 0, SIGNAL_INFO_SIZE);
    encode_integer(bytes_ret, 4, signal->number, big_endian);
    encode_integer(bytes_ret + 8, 4, (uint32_t)signal->code, big_endian);
    encode_integer(bytes_ret + 16, 8, signal->address.known ? signal->address.value : 0, big_endian);
}

/* Starts as {0}. */
struct buffer {
    FILE *stream;
    char *bytes;
    size_t size;
    bool big_endian;
};

static void open_buffer(struct buffer *buffer, bool big_endian)
{
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    buffer->big_endian = big_endian;
    if (!buffer->stream)
        abort();
}

static void close_buffer(struct buffer *buffer)
{
    fclose(buffer->stream);
    free(buffer->bytes);
}

static void write_integer(struct buffer *buffer, size_t size, uint64_t value)
{
    uint8_t bytes[sizeof value];
    encode_integer(bytes, size, value, buffer->big_endian);
    fwrite(bytes, 1, size, buffer->stream);
}

static void write_padded(struct buffer *buffer, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, buffer->stream);
    write_integer(buffer, -size % 4, 0);
}

static void write_note(struct buffer *buffer, const char *name, uint32_t type, const void *content, size_t size)
{
    write_integer(buffer, 4, strlen(name) + 1);
    write_integer(buffer, 4, size);
    write_integer(buffer, 4, type);
    write_padded(buffer, name, strlen(name) + 1);
    write_padded(buffer, content, size);
}

/* Of elf_gregset_t. Debuggers know a thread's note by its size. */
static size_t get_register_set_size(const struct cpu *cpu)
{
    const size_t words = cpu->elf_machine == EM_PPC64 ? 48 : cpu->elf_machine == EM_AARCH64 ? 34 : 27;
    return words * 8;
}

/* Notes are written afresh, never copied: they hold the arguments, the user's ID and the vector registers. */
static void write_thread_notes(struct buffer *buffer, const struct cpu *cpu, const struct core_thread *thread)
{
    uint8_t status[MAX_PRSTATUS_SIZE] = {0};
    encode_integer(status, 4, thread->current_signal, buffer->big_endian);
    encode_integer(status + PRSTATUS_SIGNAL, 2, thread->current_signal, buffer->big_endian);
    encode_integer(status + PRSTATUS_TID, 4, thread->tid, buffer->big_endian);
    for (size_t i = 0; i < cpu->register_count; i++)
        encode_integer(status + PRSTATUS_REGISTERS + cpu->registers[i].prstatus_offset, 8, thread->registers.value[i],
                       buffer->big_endian);
    write_note(buffer, "CORE", NT_PRSTATUS, status, PRSTATUS_REGISTERS + get_register_set_size(cpu) + PRSTATUS_TAIL);
    if (!thread->signal.number)
        return;
    uint8_t signal[SIGINFO_NOTE_SIZE] = {0};
    encode_signal_info(&thread->signal, buffer->big_endian, signal);
    write_note(buffer, "CORE", NT_SIGINFO, signal, sizeof signal);
}

static void write_process_note(struct buffer *buffer, const struct core *notes)
{
    uint8_t info[PRPSINFO_SIZE] = {0};
    encode_integer(info + PRPSINFO_PID, 4, notes->threads.count ? notes->threads.items[0].tid : 0, buffer->big_endian);
    snprintf((char *)info + PRPSINFO_NAME, PRPSINFO_NAME_SIZE, "%s", notes->program ?: "java");
    write_note(buffer, "CORE", NT_PRPSINFO, info, sizeof info);
}

static void write_mappings_note(struct buffer *buffer, const struct core *notes)
{
    enum { PAGE = 4096 };
    SCOPED(close_buffer) struct buffer content = {0};
    open_buffer(&content, buffer->big_endian);
    write_integer(&content, 8, notes->mappings.count);
    write_integer(&content, 8, PAGE);
    FOR_EACH(mapping, notes->mappings) {
        write_integer(&content, 8, mapping->start);
        write_integer(&content, 8, mapping->end);
        write_integer(&content, 8, mapping->file_offset / PAGE);
    }
    FOR_EACH(mapping, notes->mappings)
        fwrite(mapping->path, 1, strlen(mapping->path) + 1, content.stream);
    fflush(content.stream);
    write_note(buffer, "CORE", NT_FILE, content.bytes, content.size);
}

/* Ours comes first, so that no truncation can leave the file looking like an ordinary core. */
static void write_notes(struct buffer *buffer, const struct core *notes, const byte_ranges *kept)
{
    SCOPED(close_buffer) struct buffer content = {0};
    open_buffer(&content, buffer->big_endian);
    write_shrunk_note(content.stream, notes, kept);
    fflush(content.stream);
    write_note(buffer, SHRUNK_NOTE_NAME, SHRUNK_NOTE_TYPE, content.bytes, content.size);
    if (notes->saved_heap_leak)
        write_note(buffer, SHRUNK_NOTE_NAME, HEAP_LEAK_NOTE_TYPE, notes->saved_heap_leak,
                   strlen(notes->saved_heap_leak));
    FOR_EACH(thread, notes->threads)
        write_thread_notes(buffer, notes->cpu, thread);
    write_process_note(buffer, notes);
    write_mappings_note(buffer, notes);
    fflush(buffer->stream);
}

static byte_ranges merge_into_loads(const byte_ranges *kept, uint64_t min_gap, struct arena *arena)
{
    byte_ranges loads = {0};
    struct byte_range *last = nullptr;
    FOR_EACH(range, *kept) {
        const uint64_t start = range->address & ~(uint64_t)(LOAD_ALIGNMENT - 1);
        if (!last || start - last->address >= last->size + min_gap)
            last = PUSH(arena, loads, (struct byte_range){start, 0});
        last->size = round_up(range->address + range->size - last->address, LOAD_ALIGNMENT);
    }
    return loads;
}

static void encode_structure(const struct core *notes, uint8_t *to, Elf_Type type, const void *structure, size_t size)
{
    memcpy(to, structure, size);
    Elf_Data data = {.d_buf = to, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    elf64_xlatetof(&data, &data, notes->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
}

static void encode_file_header(const struct core *notes, uint8_t *to, size_t header_count)
{
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, notes->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
                    EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = notes->cpu->elf_machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (uint16_t)header_count,
    };
    encode_structure(notes, to, ELF_T_EHDR, &header, sizeof header);
}

struct core_image build_core_image(struct selection *selection, const struct core *notes, struct arena *arena)
{
    const byte_ranges kept = selection_get_ranges(selection);
    byte_ranges loads = merge_into_loads(&kept, MIN_LOAD_GAP, arena);
    for (uint64_t gap = (uint64_t)2 * MIN_LOAD_GAP; loads.count > MAX_LOAD_COUNT; gap *= 2)
        loads = merge_into_loads(&kept, gap, arena);
    SCOPED(close_buffer) struct buffer note_bytes = {0};
    open_buffer(&note_bytes, notes->big_endian);
    write_notes(&note_bytes, notes, &kept);

    const size_t notes_offset = sizeof(Elf64_Ehdr) + (loads.count + 1) * sizeof(Elf64_Phdr);
    size_t offset = round_up(notes_offset + note_bytes.size, LOAD_ALIGNMENT);
    struct core_image image = {.size = offset};
    FOR_EACH(load, loads)
        image.size += load->size;
    image.bytes = ARENA_NEW(arena, uint8_t, image.size);
    image.parts = ARENA_NEW(arena, uint8_t, image.size);
    memset(image.parts, PART_NOTES, offset);
    encode_file_header(notes, image.bytes, loads.count + 1);
    uint8_t *next_header = image.bytes + sizeof(Elf64_Ehdr);
    Elf64_Phdr header = {.p_type = PT_NOTE, .p_offset = notes_offset, .p_filesz = note_bytes.size, .p_align = 4};
    encode_structure(notes, next_header, ELF_T_PHDR, &header, sizeof header);
    memcpy(image.bytes + notes_offset, note_bytes.bytes, note_bytes.size);
    size_t copied = 0;
    FOR_EACH(load, loads) {
        header = (Elf64_Phdr){PT_LOAD, PF_R, offset, load->address, 0, load->size, load->size, LOAD_ALIGNMENT};
        encode_structure(notes, next_header += sizeof header, ELF_T_PHDR, &header, sizeof header);
        for (; copied < kept.count && kept.items[copied].address - load->address < load->size; copied++) {
            const size_t at = offset + (kept.items[copied].address - load->address);
            selection_copy(selection, kept.items[copied], image.bytes + at, image.parts + at);
        }
        offset += load->size;
    }
    return image;
}
