/* The cores in fixtures/cores are public, so they may hold no code and no literals. SHRUNK_CORES names others. */
#include "core/peek.h"
#include "dump/dump.h"
#include "input/dump_input.h"
#include "native/native.h"
#include "support/suite.h"
#include "util/text.h"
#include "vm/java_fields.h"
#include "vm/jit.h"
#include "vm/methods.h"

#include <ctype.h>
#include <elf.h>
#include <glob.h>
#include <inttypes.h>

enum { PAGE = 4096, POOL_ENTRY_SIZE = 8, LEAST_LITERAL = 4 };
constexpr uint64_t TRAMPOLINE_OPERAND_OFFSET = 2;

static void for_each_core(void (*check)(struct dump *dump))
{
    glob_t found;
    const char *pattern = getenv("SHRUNK_CORES") ?: "fixtures/cores/{*.,*/*/}core.zst";
    ck_assert_int_eq(glob(pattern, GLOB_BRACE, nullptr, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct error error;
        struct dump_input input;
        ck_assert_msg(dump_input_open(&input, found.gl_pathv[i], CONTENT_MASK(CONTENT_CORE), &error), "%s",
                      error.message);
        SCOPED(dump_release) struct dump *dump = dump_open(&input, &(struct dump_options){0}, VM_REQUIRED, &error);
        ck_assert_msg(dump && dump->core.is_shrunk, "%s", found.gl_pathv[i]);
        check(dump);
    }
    globfree(&found);
}

static void assert_absent(const struct dump *dump, uint64_t address, uint64_t size, const char *what, const char *owner)
{
    for (uint64_t i = 0; i < size; i++)
        if (core_extent_at(&dump->core, address + i))
            ck_abort_msg("%s of %s at 0x%" PRIx64, what, owner, address + i);
}

static size_t count_nonzero(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] != 0;
    return count;
}

/* So the other checks, which go by the reader, see all that the file holds. */
static void check_padding(struct dump *dump)
{
    const struct core *core = &dump->core;
    const uint8_t *notes = core->file + sizeof(Elf64_Ehdr);
    const uint64_t memory = decode_integer(notes + offsetof(Elf64_Phdr, p_offset), 8, core->big_endian) +
                            decode_integer(notes + offsetof(Elf64_Phdr, p_filesz), 8, core->big_endian);
    size_t listed = 0;
    FOR_EACH(extent, core->extents)
        listed += count_nonzero(extent->bytes, extent->size);
    ck_assert_uint_eq(count_nonzero(core->file + memory, core->file_size - memory), listed);
}

static bool is_text(const uint8_t *bytes, size_t size)
{
    while (size && isprint(bytes[size - 1]))
        size--;
    return size == 0;
}

/* A library's headers and constant strings can share its code's segment. A JNI thunk starts with an address. */
static void check_machine_code(struct dump *dump)
{
    ck_assert_uint_gt(native_module_count(dump->native), 5);
    FOR_EACH(extent, dump->core.extents) {
        const uint64_t last = extent->address + extent->size - 1;
        if (native_is_code(dump->native, extent->address) || native_is_code(dump->native, last)) {
            const struct module *module = native_module_at(dump->native, last);
            ck_assert_msg(module && (last - module->base < PAGE || is_text(extent->bytes, extent->size - 1)),
                          "code at 0x%" PRIx64, last);
        } else if (is_in_code_cache(dump->vm, extent->address)) {
            const uint64_t target = peek_integer(&dump->core, extent->address, SLOT);
            const uint64_t trampoline_target = peek_integer(&dump->core, target + TRAMPOLINE_OPERAND_OFFSET, SLOT);
            ck_assert_msg(extent->size == SLOT &&
                              (native_is_code(dump->native, target) || native_is_code(dump->native, trampoline_target)),
                          "compiled code at 0x%" PRIx64, extent->address);
        }
    }
}

static uint64_t rom_value(const struct dump *dump, const struct java_class *class, const char *field)
{
    const struct layout *layout = &dump->vm->layout;
    struct reader reader = reader_of(&dump->core);
    return read_field(&reader, class->rom, layout_find(layout, layout_type(layout, "J9ROMClass"), field, SLOT));
}

static void check_fields(struct dump *dump, const struct java_class *class, struct string_map *names)
{
    struct vm *vm = dump->vm;
    struct reader reader = reader_of(&dump->core);
    uint64_t shape = rom_value(dump, class, "romFields");
    for (uint64_t left = rom_value(dump, class, "romFieldCount"); left; left--) {
        const struct rom_field field = read_rom_field(vm, &reader, shape);
        if (reader.status != READ_OK)
            return;
        assert_absent(dump, field.constant, field.constant ? sizeof(uint32_t) : 0, "a constant", class->name);
        string_map_slot(names, read_member_name(vm, &reader, AT(vm, shape, J9ROMFieldShape, nameAndSignature)) ?: "");
        string_map_slot(names,
                        read_member_signature(vm, &reader, AT(vm, shape, J9ROMFieldShape, nameAndSignature)) ?: "");
        shape = field.next;
    }
}

static size_t check_methods(struct dump *dump, const struct java_class *class, struct string_map *names)
{
    size_t checked = 0;
    const address_list methods = class_methods(dump->vm, class, &dump->arena);
    FOR_EACH(address, methods) {
        const struct java_method *method = method_at(dump->vm, *address);
        if (!method)
            continue;
        assert_absent(dump, method->rom.bytecodes, method->rom.bytecode_size, "bytecodes", method->name);
        string_map_slot(names, method->name);
        string_map_slot(names, method->signature);
        string_map_slot(names, method->source_file ?: "");
        checked++;
    }
    return checked;
}

/* A ROM class keeps its literals as it does its names: a length, and the text. */
static void check_texts(struct dump *dump, const struct java_class *class, const struct string_map *names)
{
    const uint64_t end = class->rom + rom_value(dump, class, "romSize");
    for (uint64_t at = class->rom; at < end; at += 2) {
        const struct span span = peek(&dump->core, at);
        const uint64_t length = peek_integer(&dump->core, at, 2);
        if (!span.bytes || length < LEAST_LITERAL || length + 2 > span.size || !is_text(span.bytes + 2, length))
            continue;
        const char *text = arena_strndup(&dump->arena, (const char *)span.bytes + 2, length);
        if (!string_map_find(names, text) && isalpha(text[0]) && isalpha(text[1]) && isalpha(text[2]))
            ck_abort_msg("\"%s\" in %s is no name", text, class->name);
    }
}

static void check_classes(struct dump *dump)
{
    SCOPED(string_map_deinit) struct string_map names = {0};
    const struct class_list *list = vm_classes(dump->vm);
    size_t methods = 0;
    ck_assert(list->is_complete);
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(dump->vm, listed->address);
        ck_assert_ptr_nonnull(class);
        string_map_slot(&names, class->name);
        if (class->is_array || !class->has_name)
            continue;
        assert_absent(dump, class->rom + layout_type(&dump->vm->layout, "J9ROMClass")->size,
                      rom_value(dump, class, "romConstantPoolCount") * POOL_ENTRY_SIZE, "the pool", class->name);
        check_fields(dump, class, &names);
        methods += check_methods(dump, class, &names);
    }
    ck_assert_uint_gt(methods, 500);
    FOR_EACH(listed, list->classes)
        if (!class_at(dump->vm, listed->address)->is_array)
            check_texts(dump, class_at(dump->vm, listed->address), &names);
}

START_TEST(all_but_the_listed_bytes_are_zero)
{
    for_each_core(check_padding);
}
END_TEST

START_TEST(there_is_no_machine_code)
{
    for_each_core(check_machine_code);
}
END_TEST

START_TEST(classes_have_no_bytecodes_constants_or_literals)
{
    for_each_core(check_classes);
}
END_TEST

SUITE("shrunk contents", all_but_the_listed_bytes_are_zero, there_is_no_machine_code,
      classes_have_no_bytecodes_constants_or_literals)
