#include "vm/memory_categories.h"

enum { MOST_CATEGORIES = 1024, DEEPEST_TREE = 32, LONGEST_NAME = 128, CODE_SIZE = 4, ROOT_CODE = 0 };
#define OMR_CODE_BIT UINT32_C(0x80000000)
static constexpr uint32_t NO_CODE = UINT32_MAX;

/* The VM's categories and OMR's are numbered apart. */
struct category_tables {
    uint64_t set[2];
};

static uint64_t category_with_code(const struct vm *vm, struct reader *reader, const struct category_tables *tables,
                                   uint32_t code)
{
    const uint64_t set = tables->set[code >= OMR_CODE_BIT], index = code & ~OMR_CODE_BIT;
    if (index >= GET(vm, reader, set, OMRMemCategorySet, numberOfCategories))
        return 0;
    return read_u64(reader, GET(vm, reader, set, OMRMemCategorySet, categories) + index * SLOT);
}

/* The names and the lists of children are constants of a library, which a core may lack. These are the usual ones. */
static const struct known_category {
    uint32_t code, parent;
    const char *name;
} known_categories[] = {
    {0, NO_CODE, "JRE"},
    {OMR_CODE_BIT | 2, 0, "VM"},
    {2, OMR_CODE_BIT | 2, "Classes"},
    {3, 2, "Shared Class Cache"},
    {39, OMR_CODE_BIT | 2, "Modules"},
    {OMR_CODE_BIT | 3, OMR_CODE_BIT | 2, "Memory Manager (GC)"},
    {OMR_CODE_BIT | 10, OMR_CODE_BIT | 3, "Java Heap"},
    {OMR_CODE_BIT | 4, OMR_CODE_BIT | 2, "Threads"},
    {OMR_CODE_BIT | 5, OMR_CODE_BIT | 4, "Java Stack"},
    {OMR_CODE_BIT | 6, OMR_CODE_BIT | 4, "Native Stack"},
    {OMR_CODE_BIT | 7, OMR_CODE_BIT | 2, "Trace"},
    {17, OMR_CODE_BIT | 2, "JVMTI"},
    {18, 17, "JVMTI Allocate()"},
    {19, OMR_CODE_BIT | 2, "JNI"},
    {OMR_CODE_BIT | 1, OMR_CODE_BIT | 2, "Port Library"},
    {OMR_CODE_BIT | 9, OMR_CODE_BIT | 1, "Unused <32bit allocation regions"},
    {13, OMR_CODE_BIT | 2, "Foreign Linker API"},
    {37, OMR_CODE_BIT | 2, "Java Flight Recorder"},
    {OMR_CODE_BIT | 11, 0, "JIT"},
    {OMR_CODE_BIT | 12, OMR_CODE_BIT | 11, "JIT Code Cache"},
    {OMR_CODE_BIT | 13, OMR_CODE_BIT | 11, "JIT Data Cache"},
    {16, 0, "Class Libraries"},
    {20, 16, "Standard Class Libraries"},
    {21, 20, "IO/Math/Language"},
    {22, 20, "Zip"},
    {26, 20, "Networking"},
    {27, 26, "NET"},
    {28, 26, "NIO and NIO.2"},
    {15, 16, "VM Class Libraries"},
    {14, 15, "sun.misc.Unsafe"},
    {38, 14, "Direct Byte Buffers"},
    {OMR_CODE_BIT | 0, 0, "Unknown"},
};

static const char *get_default_name(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(known_categories); i++)
        if (known_categories[i].code == code)
            return known_categories[i].name;
    return nullptr;
}

/* Returns NO_CODE after the last child. */
static uint32_t read_child_code(const struct vm *vm, struct reader *reader, uint64_t category, uint64_t index)
{
    const uint64_t codes = GET(vm, reader, category, OMRMemCategory, children);
    if (core_status_at(vm->core, codes) != READ_NOT_DUMPED)
        return index < GET(vm, reader, category, OMRMemCategory, numberOfChildren)
                   ? read_u32(reader, codes + index * CODE_SIZE)
                   : NO_CODE;
    const uint64_t parent = GET(vm, reader, category, OMRMemCategory, categoryCode);
    for (size_t i = 0; i < COUNT_OF(known_categories); i++)
        if (known_categories[i].parent == parent && index-- == 0)
            return known_categories[i].code;
    return NO_CODE;
}

const char *read_category_name(const struct vm *vm, uint64_t category, struct arena *arena)
{
    struct reader reader = reader_of(vm->core);
    const uint32_t code = (uint32_t)GET(vm, &reader, category, OMRMemCategory, categoryCode);
    const char *default_name = reader.status == READ_OK ? get_default_name(code) : nullptr;
    reader = reader_of(vm->core);
    const char *name = read_c_string(&reader, GET(vm, &reader, category, OMRMemCategory, name), LONGEST_NAME, arena);
    return name && *name ? name : default_name ?: "<name not in the dump>";
}

struct open_category {
    uint64_t address, next_child;
    size_t row;
    struct memory_category own;
};

static struct open_category enter(const struct vm *vm, struct reader *reader, uint64_t address, uint32_t depth,
                                  memory_categories *rows, struct arena *arena)
{
    const struct memory_category own = {read_category_name(vm, address, arena), depth,
                                        GET(vm, reader, address, OMRMemCategory, liveBytes),
                                        GET(vm, reader, address, OMRMemCategory, liveAllocations)};
    PUSH(arena, *rows, own);
    return (struct open_category){address, 0, rows->count - 1, own};
}

static void leave(const struct open_category *category, memory_categories *rows, struct arena *arena)
{
    const struct memory_category *own = &category->own;
    if (!rows->items[category->row].bytes)
        rows->count = category->row;
    else if (own->bytes && rows->count > category->row + 1)
        PUSH(arena, *rows, (struct memory_category){"Other", own->depth + 1, own->bytes, own->allocations});
    if (!own->depth || rows->count == category->row)
        return;
    rows->items[category[-1].row].bytes += rows->items[category->row].bytes;
    rows->items[category[-1].row].allocations += rows->items[category->row].allocations;
}

static void add_tree(const struct vm *vm, struct reader *reader, const struct category_tables *tables, uint64_t root,
                     memory_categories *rows, struct arena *arena)
{
    struct open_category path[DEEPEST_TREE] = {enter(vm, reader, root, 0, rows, arena)};
    for (uint32_t open = 1, steps = 0; open && reader->status == READ_OK; steps++) {
        struct open_category *top = &path[open - 1];
        const uint32_t code = read_child_code(vm, reader, top->address, top->next_child++);
        if (open == DEEPEST_TREE || steps == 2 * MOST_CATEGORIES) {
            reader_fail(reader, READ_INVALID, top->address);
        } else if (code != NO_CODE) {
            const uint64_t child = category_with_code(vm, reader, tables, code);
            if (child)
                path[open] = enter(vm, reader, child, open, rows, arena);
            open += child != 0;
        } else {
            leave(&path[--open], rows, arena);
        }
    }
}

memory_categories read_memory_categories(const struct vm *vm, struct reader *reader, struct arena *arena)
{
    /* A J9PortLibrary starts with its OMRPortLibrary. */
    const uint64_t globals =
        GET(vm, reader, GET(vm, reader, vm->address, J9JavaVM, portLibrary), OMRPortLibrary, portGlobals);
    const uint64_t control = AT(vm, globals, OMRPortLibraryGlobalData, control);
    const struct category_tables tables = {{AT(vm, control, J9PortControlData, language_memory_categories),
                                            AT(vm, control, J9PortControlData, omr_memory_categories)}};
    memory_categories rows = {0};
    add_tree(vm, reader, &tables, category_with_code(vm, reader, &tables, ROOT_CODE), &rows, arena);
    return rows;
}
