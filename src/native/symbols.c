/* Symbols: a matching file's full table, or else the dynamic ones in the core. Tables are read in place. */
#include "core/shrunk.h"
#include "native/image.h"
#include "util/demangle.h"
#include "util/text.h"

#include <gelf.h>

enum { MOST_SYMBOLS = 1 << 24, SMALLEST_BUCKET_SHIFT = 8, LONGEST_NAME = 4096, FARTHEST_FROM_LABEL = 4096 };

/* Symbols are chained by address range. That takes one pass, where sorting the JIT's would outlast a whole verdict. */
struct symbol_index {
    struct span entries, names;
    uint32_t count;
    bool is_complete; /* it has the static functions too */
    unsigned shift;
    uint32_t *first_in_bucket, *next; /* 0, the null symbol, ends a chain */
};

struct entry {
    uint64_t address, size;
    uint32_t name;
    uint8_t type, binding;
};

static bool take_section(Elf *elf, uint32_t type, struct symbol_index *index)
{
    for (Elf_Scn *section = nullptr; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        const Elf_Data *entries = elf_rawdata(section, nullptr);
        const Elf_Data *names = elf_rawdata(elf_getscn(elf, header.sh_link), nullptr);
        if (!entries || !entries->d_buf || !names || !names->d_buf)
            return false;
        index->entries = (struct span){entries->d_buf, entries->d_size};
        index->names = (struct span){names->d_buf, names->d_size};
        return true;
    }
    return false;
}

/* Nothing states the table's length, but it ends where the next of the loader's tables starts. */
static bool take_dynamic_table(const struct native *native, const struct image *image, struct symbol_index *index)
{
    static const uint64_t neighbours[] = {DT_STRTAB, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_GNU_HASH, DT_HASH, DT_RELA};
    const uint64_t table = image_dynamic_address(native, image, DT_SYMTAB);
    const Elf64_Phdr *segment = table ? image_segment_at(image, table) : nullptr;
    if (!segment)
        return false;
    uint64_t size = image->bias + segment->p_vaddr + segment->p_memsz - table;
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        const uint64_t neighbour = image_dynamic_address(native, image, neighbours[i]);
        size = neighbour > table ? min_u64(size, neighbour - table) : size;
    }
    index->entries = peek(native->core, table);
    index->entries.size = min_u64(index->entries.size, size);
    index->names = peek(native->core, image_dynamic_address(native, image, DT_STRTAB));
    index->names.size = min_u64(index->names.size, image_dynamic_value(native, image, DT_STRSZ));
    return index->entries.size == size && index->names.size;
}

/* False for what is not a function, a variable or a label in the module. */
static bool decode_entry(const struct native *native, const struct image *image, uint32_t number, struct entry *ret)
{
    const uint8_t *bytes = image->symbols->entries.bytes + (size_t)number * sizeof(Elf64_Sym);
    const bool big_endian = native->core->big_endian;
    const uint64_t section = decode_integer(bytes + offsetof(Elf64_Sym, st_shndx), 2, big_endian);
    *ret = (struct entry){
        .address = image->bias + decode_integer(bytes + offsetof(Elf64_Sym, st_value), 8, big_endian),
        .size = decode_integer(bytes + offsetof(Elf64_Sym, st_size), 8, big_endian),
        .name = (uint32_t)decode_integer(bytes + offsetof(Elf64_Sym, st_name), 4, big_endian),
        .type = ELF64_ST_TYPE(bytes[offsetof(Elf64_Sym, st_info)]),
        .binding = ELF64_ST_BIND(bytes[offsetof(Elf64_Sym, st_info)]),
    };
    if (section == SHN_UNDEF || section == SHN_ABS || !ret->name || ret->name >= image->symbols->names.size)
        return false;
    if (ret->type == STT_FUNC && native->core->cpu->has_function_descriptors) {
        const Elf64_Phdr *segment = image_segment_at(image, ret->address);
        const struct span descriptor = peek(native->core, ret->address);
        if (segment && !(segment->p_flags & PF_X) && descriptor.size >= 8)
            ret->address = decode_integer(descriptor.bytes, 8, big_endian);
    }
    return (ret->type <= STT_FUNC || ret->type == STT_GNU_IFUNC) && ret->address >= image->module.base &&
           ret->address < image->module.end;
}

static const struct symbol_index *index_of(struct native *native, struct image *image)
{
    if (image->symbols)
        return image->symbols;
    struct symbol_index *index = image->symbols = ARENA_NEW(native->arena, struct symbol_index, 1);
    index->is_complete = take_section(image_file(native, image), SHT_SYMTAB, index) ||
                         take_section(image_debug_file(native, image), SHT_SYMTAB, index);
    if (!index->is_complete && !take_dynamic_table(native, image, index))
        take_section(image_file(native, image), SHT_DYNSYM, index);
    index->count = (uint32_t)min_u64(index->entries.size / sizeof(Elf64_Sym), MOST_SYMBOLS);
    const uint64_t size = image->module.end - image->module.base;
    index->shift = SMALLEST_BUCKET_SHIFT;
    while (index->shift < 63 && size >> index->shift > index->count / 8 + 1)
        index->shift++;
    index->first_in_bucket = ARENA_NEW(native->arena, uint32_t, (size >> index->shift) + 1);
    index->next = ARENA_NEW(native->arena, uint32_t, index->count + 1);
    for (uint32_t i = 1; i < index->count; i++) {
        struct entry entry;
        if (!decode_entry(native, image, i, &entry))
            continue;
        uint32_t *first = &index->first_in_bucket[(entry.address - image->module.base) >> index->shift];
        index->next[i] = *first;
        *first = i;
    }
    return index;
}

/* Without its version, as in memcpy@GLIBC_2.2.5. */
static struct span name_of(const struct symbol_index *index, const struct entry *entry)
{
    const uint8_t *name = index->names.bytes + entry->name;
    const size_t length = strnlen((const char *)name, min_u64(index->names.size - entry->name, LONGEST_NAME));
    const uint8_t *version = memchr(name, '@', length);
    return (struct span){name, version ? (uint64_t)(version - name) : length};
}

/* Of several names for one address, the public one: `free`, not `__libc_free` or `cfree`. */
static uint64_t obscurity(const struct symbol_index *index, const struct entry *entry)
{
    const struct span name = name_of(index, entry);
    return (entry->binding == STB_LOCAL ? 2U : 0U) * LONGEST_NAME + (*name.bytes == '_' ? LONGEST_NAME : 0U) +
           name.size;
}

static void keep_nearer(const struct symbol_index *index, struct entry *best, const struct entry *entry)
{
    if (!best->name || entry->address > best->address ||
        (entry->address == best->address && obscurity(index, entry) < obscurity(index, best)))
        *best = *entry;
}

static bool find_entry(struct native *native, struct image *image, uint64_t address, struct entry *entry_ret)
{
    const struct symbol_index *index = index_of(native, image);
    struct entry sized = {0};
    struct entry label = {0};
    for (uint64_t bucket = ((address - image->module.base) >> index->shift) + 1; !sized.name && bucket--;) {
        for (uint32_t i = index->first_in_bucket[bucket]; i; i = index->next[i]) {
            struct entry entry;
            /* Names that start with $ only tell code from data. */
            if (decode_entry(native, image, i, &entry) && entry.address <= address &&
                (entry.size || index->names.bytes[entry.name] != '$'))
                keep_nearer(index, entry.size ? &sized : &label, &entry);
        }
    }
    *entry_ret = address - sized.address < sized.size ? sized : label;
    if (entry_ret->size || !label.name)
        return entry_ret->name;
    /* Assembly routines have no size. Only a full table shows that nothing else starts in between. */
    const uint64_t reach = index->is_complete && native_is_code(native, address) ? FARTHEST_FROM_LABEL : 0;
    return label.address >= sized.address + sized.size && address - label.address <= reach;
}

static const struct symbol *look_up(struct native *native, struct image *image, uint64_t address)
{
    struct symbol symbol;
    struct entry entry;
    if (find_entry(native, image, address, &entry)) {
        const struct span name = name_of(image->symbols, &entry);
        const char *linked = convert_to_utf8(native->arena, (const char *)name.bytes, name.size);
        symbol = (struct symbol){demangle_symbol(native->arena, linked), entry.address, entry.size};
    } else {
        const struct kept_symbol *kept = shrunk_symbol_at(native->core, address);
        if (!kept)
            return nullptr;
        symbol = (struct symbol){kept->name, kept->address, kept->size};
    }
    return memcpy(ARENA_NEW(native->arena, struct symbol, 1), &symbol, sizeof symbol);
}

const struct symbol *native_symbol_at(struct native *native, uint64_t address)
{
    struct image *image = image_at(native, address);
    if (image && map_add(&native->symbol_by_address, address))
        map_put_pointer(&native->symbol_by_address, address, look_up(native, image, address));
    return map_find_pointer(&native->symbol_by_address, address);
}
