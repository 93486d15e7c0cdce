/* What an address is, in words: worked out once, however many frames and threads share it. */
#include "native/image.h"
#include "native/unwind.h"
#include "util/text.h"

#include <string.h>

/* The JDK's and the system's line tables take longer to read than all the rest of a verdict, so they are asked for. */
static bool wants_lines(const struct native *native, const struct image *image)
{
    return image->owner == J9T_OWNER_THIRD_PARTY || native->options.sysroot || native->options.archived_files.count ||
           (native->options.jdk && image->owner == J9T_OWNER_JDK);
}

static Dwarf *lines_of(struct native *native, struct image *image)
{
    if (!image->sought_lines && wants_lines(native, image)) {
        image->sought_lines = true;
        Elf *file = image_file(native, image);
        image->lines = file ? dwarf_begin_elf(file, DWARF_C_READ, nullptr) : nullptr;
        if (!image->lines && image_debug_file(native, image))
            image->lines = dwarf_begin_elf(image->debug_file.elf, DWARF_C_READ, nullptr);
    }
    return image->lines;
}

/* Clang writes no .debug_aranges, and then each unit has to be asked. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit_ret)
{
    if (dwarf_addrdie(dwarf, address, unit_ret))
        return true;
    for (Dwarf_CU *unit = nullptr; dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, unit_ret, nullptr) == 0;)
        if (dwarf_haspc(unit_ret, address) > 0)
            return true;
    return false;
}

static void add_source_line(struct native *native, struct image *image, uint64_t address,
                            struct j9t_native_frame *frame)
{
    Dwarf *dwarf = lines_of(native, image);
    Dwarf_Die unit;
    if (!dwarf || !find_unit(dwarf, address - image->bias, &unit))
        return;
    Dwarf_Line *line = dwarf_getsrc_die(&unit, address - image->bias);
    const char *file = line ? get_base_name(dwarf_linesrc(line, nullptr, nullptr)) : nullptr;
    int number;
    if (file && dwarf_lineno(line, &number) == 0 && number > 0) {
        frame->file = convert_to_utf8(native->arena, file, strlen(file));
        frame->line = J9T_KNOWN((uint64_t)number);
    }
}

static int compare_functions(const void *a, const void *b)
{
    return compare_u64(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

void native_set_table_functions(struct native *native, symbol_list functions)
{
    SORT(functions, compare_functions);
    native->table_functions = functions;
    native->has_table_functions = true;
    map_deinit(&native->frame_by_pc);
    native->frame_by_pc = (struct map){0};
}

bool native_has_table_functions(const struct native *native)
{
    return native->has_table_functions;
}

static const struct symbol *infer_symbol(struct native *native, uint64_t address)
{
    const struct symbol *nearest = nullptr;
    bool is_shared = false; /* a function that serves several entries has none of their names */
    FOR_EACH(function, native->table_functions)
        if (function->address <= address) {
            is_shared = nearest && nearest->address == function->address;
            nearest = function;
        }
    if (!nearest || is_shared)
        return nullptr;
    uint64_t start;
    if (native_function_start(native, address, &start))
        return start == nearest->address ? nearest : nullptr;
    return address - nearest->address < nearest->size ? nearest : nullptr;
}

struct j9t_native_frame native_describe(struct native *native, uint64_t pc, bool is_return_address)
{
    const uint64_t place = pc - is_return_address;
    struct image *image = image_at(native, place);
    if (!image)
        return (struct j9t_native_frame){.pc = J9T_KNOWN(pc)};
    const uint64_t key = pc << 1 | is_return_address;
    struct j9t_native_frame *frame = map_find_pointer(&native->frame_by_pc, key);
    if (frame)
        return *frame;
    frame = ARENA_NEW(native->arena, struct j9t_native_frame, 1);
    map_put_pointer(&native->frame_by_pc, key, frame);
    *frame = (struct j9t_native_frame){
        .pc = J9T_KNOWN(pc),
        .module = image->module.name,
        .module_offset = J9T_KNOWN(pc - image->module.base),
        .owner = image->owner,
    };
    const struct symbol *symbol = native_symbol_at(native, place);
    if (!symbol) {
        symbol = infer_symbol(native, place);
        frame->symbol_is_inferred = symbol;
    }
    if (symbol) {
        frame->symbol = symbol->name;
        frame->symbol_offset = J9T_KNOWN(pc - symbol->address);
    }
    add_source_line(native, image, place, frame);
    return *frame;
}
