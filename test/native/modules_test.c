#include "core/peek.h"
#include "native/unwind.h"
#include "support/live_core.h"
#include "support/suite.h"
#include "util/text.h"

#include <sys/stat.h>

static const struct module *find_module(struct native *native, const char *name)
{
    const struct module *module;
    for (size_t i = 0; (module = native_module(native, i)) && !string_equals(module->name, name); i++)
        continue;
    return module;
}

/* Returns 0 if the module has no such symbol. Every one that is sought takes at least 8 bytes. */
static uint64_t find_symbol(struct native *native, const struct module *module, const char *name)
{
    for (uint64_t address = module->base; address < module->end; address += 8) {
        const struct symbol *symbol = native_symbol_at(native, address);
        if (symbol && string_equals(symbol->name, name))
            return symbol->address;
        if (symbol && symbol->size)
            address = max_u64(address, (symbol->address + symbol->size - 1) / 8 * 8);
    }
    return 0;
}

static uint64_t address_of(struct live_core *core, const char *name)
{
    return find_symbol(core->dump.native, find_module(core->dump.native, "sample"), name);
}

static void check_modules(unsigned content)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "read", content | PROGRAM_MOVED_AWAY, &(struct dump_options){0});
    struct native *native = core.dump.native;
    const struct module *libc = find_module(native, "libc.so.6");
    ck_assert(libc && libc->path[0] == '/' && libc->build_id);
    const uint64_t function = find_symbol(native, libc, "free"), variable = find_symbol(native, libc, "__abort_msg");
    ck_assert_ptr_eq(native_module_at(native, function), libc);
    ck_assert_ptr_eq(native_module_at(native, variable), libc);
    ck_assert(native_is_code(native, function) && !native_is_code(native, variable));
    ck_assert_str_eq(native_symbol_at(native, function + 1)->name, "free");
    ck_assert_ptr_null(native_module_at(native, 24));
    for (size_t i = 1; i < native_module_count(native); i++)
        ck_assert_uint_le(native_module(native, i - 1)->end, native_module(native, i)->base);
}

START_TEST(modules_are_found_with_or_without_the_note_of_files)
{
    check_modules(WHOLE_CORE);
    check_modules(WITHOUT_CODE);
    check_modules(WITHOUT_FILE_NOTE);
}
END_TEST

START_TEST(the_hosts_file_is_used_if_it_matches)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "read", WITHOUT_CODE, &(struct dump_options){0});
    ck_assert_uint_ne(address_of(&core, "hidden"), 0);
}
END_TEST

START_TEST(a_file_of_another_build_is_refused_and_named)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "read", WITHOUT_TABLES | PROGRAM_MOVED_AWAY,
                   &(struct dump_options){.sysroot = sample_folder()});
    ck_assert_uint_eq(address_of(&core, "hidden"), 0);
    ck_assert_uint_ne(address_of(&core, "run"), 0);
    ck_assert_uint_eq(core.dump.diagnostics.list.count, 1);
    ck_assert_str_eq(core.dump.diagnostics.list.items[0].code, "library-differs");
}
END_TEST

START_TEST(a_pipe_in_a_librarys_place_is_not_opened)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "read", PROGRAM_MOVED_AWAY, &(struct dump_options){0});
    ck_assert_int_eq(mkfifo(arena_printf(&core.dump.arena, "%s/sample", core.directory), 0600), 0);
    ck_assert_uint_eq(address_of(&core, "hidden"), 0);
}
END_TEST

START_TEST(libraries_from_the_cores_archive_are_used)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    struct archived_file libraries[] = {{.name = "/other/sample"}, {.name = "/opt/sample"}};
    struct error error;
    ck_assert(mapped_file_open(&libraries[0].file, arena_printf(&arena, "%s/bare/sample", sample_folder()), &error));
    ck_assert(mapped_file_open(&libraries[1].file, arena_printf(&arena, "%s/sample", sample_folder()), &error));
    struct live_core core;
    live_core_take(&core, "read", WITHOUT_CODE | PROGRAM_MOVED_AWAY,
                   &(struct dump_options){.archived_files = {libraries, COUNT_OF(libraries)}});
    ck_assert_str_eq(native_describe(core.dump.native, address_of(&core, "hidden"), false).file, "sample.c");
    live_core_deinit(&core);
    mapped_file_close(&libraries[0].file);
    mapped_file_close(&libraries[1].file);
}
END_TEST

/* The return address into hidden(), which the core alone cannot name, and where that function starts. */
static uint64_t place_in_hidden(struct live_core *core, uint64_t *start_ret)
{
    const struct registers *registers = &core->dump.core.threads.items[0].registers;
    const uint64_t pc = native_unwind(core->dump.native, registers, (struct java_stack_range){0}).items[1].pc.value;
    ck_assert(native_function_start(core->dump.native, pc, start_ret));
    return pc;
}

static const char *inferred_name(struct live_core *core, uint64_t pc, uint64_t entry, size_t copies)
{
    symbol_list functions = {0};
    while (copies--)
        PUSH(&core->dump.arena, functions, (struct symbol){.name = "GetPhase", .address = entry, .size = 256});
    native_set_table_functions(core->dump.native, functions);
    const struct j9t_native_frame frame = native_describe(core->dump.native, pc, true);
    ck_assert(frame.symbol_is_inferred == (frame.symbol != nullptr));
    return frame.symbol;
}

START_TEST(a_table_names_only_the_function_that_it_points_to)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "read", PROGRAM_MOVED_AWAY, &(struct dump_options){0});
    uint64_t start;
    const uint64_t pc = place_in_hidden(&core, &start);
    ck_assert_pstr_eq(inferred_name(&core, pc, start, 1), "GetPhase");
    ck_assert_ptr_null(inferred_name(&core, pc, start - 16, 1));
    ck_assert_ptr_null(inferred_name(&core, pc, start, 2));
}
END_TEST

START_TEST(without_unwind_tables_a_table_names_only_what_is_near)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "read", WITHOUT_CODE | PROGRAM_MOVED_AWAY, &(struct dump_options){0});
    const uint64_t pc = core.dump.core.threads.items[0].registers.value[core.dump.core.cpu->pc];
    ck_assert_pstr_eq(inferred_name(&core, pc, pc - 64, 1), "GetPhase");
    ck_assert_ptr_null(inferred_name(&core, pc, pc - 2048, 1));
}
END_TEST

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1442695040888963407;
    return *state >> 24;
}

/* A word of the stack, of the program's image, or of the loader's data, where the link map is. */
static uint8_t *pick_word(const struct live_core *core, uint64_t *random)
{
    const struct core *file = &core->dump.core;
    const struct module *program = native_module(core->dump.native, 0);
    const uint64_t loader_end = native_module(core->dump.native, native_module_count(core->dump.native) - 1)->end;
    const uint64_t places[] = {file->threads.items[0].registers.value[file->cpu->sp] + next_random(random) % 4096,
                               program->base + next_random(random) % (program->end - program->base),
                               loader_end - 1 - next_random(random) % 8192};
    const struct span word = peek(file, places[next_random(random) % COUNT_OF(places)] & ~UINT64_C(7));
    /* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a core with a readable word has bytes. */
    return word.size ? (uint8_t *)core->bytes + (word.bytes - file->file) : nullptr;
}

START_TEST(damage_never_loses_the_first_frame)
{
    SCOPED(live_core_deinit) struct live_core core;
    live_core_take(&core, "handler", WITHOUT_FILE_NOTE | PROGRAM_MOVED_AWAY, &(struct dump_options){0});
    const struct core *file = &core.dump.core;
    const struct registers *registers = &file->threads.items[0].registers;
    uint64_t random = 1;
    for (int run = 0; run < 300; run++) {
        uint8_t *words[40];
        uint64_t saved[COUNT_OF(words)];
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            const uint64_t values[] = {0, UINT64_MAX, next_random(&random), registers->value[file->cpu->sp],
                                       registers->value[file->cpu->pc]};
            while (!(words[i] = pick_word(&core, &random)))
                continue;
            memcpy(&saved[i], words[i], 8);
            memcpy(words[i], &values[next_random(&random) % COUNT_OF(values)], 8);
        }
        SCOPED(arena_deinit) struct arena arena = {0};
        struct diagnostics diagnostics = {.arena = &arena};
        struct native *native = native_create(file, &(struct native_options){0}, &diagnostics);
        const j9t_native_stack stack = native_unwind(native, registers, (struct java_stack_range){0});
        ck_assert_uint_eq(stack.items[0].pc.value, registers->value[file->cpu->pc]);
        ck_assert_uint_lt(stack.count, 1000);
        native_destroy(native);
        for (size_t i = COUNT_OF(words); i--;)
            memcpy(words[i], &saved[i], 8);
    }
}
END_TEST

SUITE("modules", modules_are_found_with_or_without_the_note_of_files, the_hosts_file_is_used_if_it_matches,
      a_file_of_another_build_is_refused_and_named, a_pipe_in_a_librarys_place_is_not_opened,
      libraries_from_the_cores_archive_are_used, a_table_names_only_the_function_that_it_points_to,
      without_unwind_tables_a_table_names_only_what_is_near, damage_never_loses_the_first_frame)
