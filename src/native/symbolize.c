#include "native/symbolize.h"

#include "native/steps.h"
#include "util/text.h"

#include <glob.h>
#include <inttypes.h>

/* Any will do, but 0 would look like a null pointer. */
static constexpr uint64_t LOAD_ADDRESS = UINT64_C(1) << 32;
/* About one offset in 15 follows a call instruction by chance. */
static constexpr size_t MIN_CALL_COUNT = 4;
static constexpr size_t MIN_CALL_COUNT_WITH_BUILD_DATE = 2;

/* One file, as the only module of an empty address space. */
struct library_file {
    struct core core;
    struct native *native;
    size_t call_count;
};

struct symbolizer {
    struct j9t_incident *incident;
    struct native_options options;
    struct diagnostics diagnostics;
    archived_file_list directory_files; /* not mapped; their names are paths */
    LIST(struct library_file *) libraries;
    const char *mismatch; /* the name of a library that is there, but of another build */
    size_t call_count;
};

static void list_jdk_directory(struct symbolizer *symbolizer, const char *directory)
{
    struct arena *arena = symbolizer->diagnostics.arena;
    glob_t found = {0};
    glob(arena_printf(arena, "%s/{,{,jre/}lib/{,*/,*/*/}}*.so", directory), GLOB_BRACE, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        PUSH(arena, symbolizer->directory_files,
             (struct archived_file){.name = arena_strdup(arena, found.gl_pathv[i])});
    globfree(&found);
}

static struct library_file *open_library(struct symbolizer *symbolizer, const struct archived_file *file)
{
    struct library_file *library = ARENA_NEW(symbolizer->diagnostics.arena, struct library_file, 1);
    library->native = native_create(&library->core, &symbolizer->options, &symbolizer->diagnostics);
    const char *arch = symbolizer->incident->vm.arch;
    if (add_file_image(library->native, &library->core, file, LOAD_ADDRESS) &&
        (!arch || string_equals(arch, library->core.cpu->name)))
        return library;
    native_destroy(library->native);
    return nullptr;
}

static const struct module *get_module(const struct library_file *library)
{
    return native_module(library->native, 0);
}

static bool is_text_frame(const struct j9t_native_frame *frame, const char *module)
{
    return frame->trust == J9T_TRUST_LOG && frame->module_offset.known && string_equals(frame->module, module);
}

/* A frame is at a return address, unless a signal interrupted it. Then the C library's trampoline precedes it. */
static bool may_be_interrupted(const struct j9t_failure *failure, const struct j9t_native_frame *frame)
{
    return frame == failure->native_stack.items || (failure->pc.known && frame->pc.value == failure->pc.value) ||
           !frame[-1].module || frame[-1].owner == J9T_OWNER_SYSTEM;
}

static bool follows_call(const struct library_file *library, const struct j9t_native_frame *frame)
{
    uint64_t target;
    const uint64_t address = LOAD_ADDRESS + frame->module_offset.value;
    return native_is_code(library->native, address - 1) && call_before(library->native, address, &target) > CALL_NONE;
}

static bool matches_stack(struct library_file *library, const struct j9t_failure *failure)
{
    SCOPED(map_deinit) struct map calls = {0};
    FOR_EACH(frame, failure->native_stack) {
        if (!is_text_frame(frame, get_module(library)->name))
            continue;
        if (follows_call(library, frame))
            library->call_count += map_add(&calls, frame->module_offset.value);
        else if (!may_be_interrupted(failure, frame) ||
                 !native_is_code(library->native, LOAD_ADDRESS + frame->module_offset.value))
            return false;
    }
    return true;
}

/* The VM's library holds its build ID string, such as "20250415_123". */
static bool matches_build_date(const struct library_file *library, const struct j9t_vm *vm, struct arena *arena)
{
    if (!vm->build_date.known || !starts_with(get_module(library)->name, "libj9vm2"))
        return true;
    size_t size = 0;
    const char *bytes = elf_rawfile(library->native->images.items[0].file.elf, &size);
    const char *date = arena_printf(arena, "%" PRIu64 "_", vm->build_date.value);
    return bytes && memmem(bytes, size, date, strlen(date));
}

/* A JDK may have two files of one name, for compressed and full references, and an image may have several JDKs. */
static struct library_file *find_library(struct symbolizer *symbolizer, const char *name)
{
    struct library_file *match = nullptr;
    bool is_present = false, is_ambiguous = false;
    const archived_file_list lists[] = {symbolizer->directory_files, symbolizer->options.archived_files};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        FOR_EACH(file, lists[i]) {
            if (!string_equals(get_entry_base_name(file->name), name))
                continue;
            is_present = true;
            struct library_file *library = open_library(symbolizer, file);
            if (!library)
                continue;
            const bool is_match = matches_stack(library, &symbolizer->incident->failure) &&
                                  matches_build_date(library, &symbolizer->incident->vm, symbolizer->diagnostics.arena);
            is_ambiguous |=
                is_match && match && !string_equals(get_module(match)->build_id, get_module(library)->build_id);
            if (is_match && !match)
                match = library;
            else
                native_destroy(library->native);
        }
    }
    if (is_present && !match)
        symbolizer->mismatch = name;
    if (!is_ambiguous)
        return match;
    native_destroy(match->native);
    return nullptr;
}

static void add_library(struct symbolizer *symbolizer, const char *name)
{
    struct library_file *library = find_library(symbolizer, name);
    if (!library)
        return;
    PUSH(symbolizer->diagnostics.arena, symbolizer->libraries, library);
    symbolizer->call_count += library->call_count;
}

static void symbolize_frames(const struct library_file *library, struct j9t_failure *failure)
{
    FOR_EACH(frame, failure->native_stack) {
        if (!is_text_frame(frame, get_module(library)->name))
            continue;
        const bool is_fault = failure->pc.known && frame->pc.value == failure->pc.value;
        const struct j9t_native_frame described = native_describe(
            library->native, LOAD_ADDRESS + frame->module_offset.value, !is_fault && follows_call(library, frame));
        if (described.symbol) {
            frame->symbol = described.symbol;
            frame->symbol_offset = described.symbol_offset;
        }
        frame->file = described.file;
        frame->line = described.line;
    }
}

static struct j9t_diagnostic describe_rejection(const char *mismatch, struct arena *arena)
{
    const char *cause = mismatch ? arena_printf(arena, "its %s is not the build that crashed", mismatch)
                                 : "too few frames are in its libraries to show that it is the build that crashed";
    return (struct j9t_diagnostic){.code = mismatch ? "library-differs" : "library-unverified",
                                   .message = arena_printf(arena, "The given JDK is not used: %s.", cause)};
}

void symbolize_text_frames(struct j9t_incident *incident, const struct native_options *options, struct arena *arena)
{
    struct symbolizer symbolizer = {.incident = incident, .options = *options, .diagnostics = {.arena = arena}};
    SCOPED(string_map_deinit) struct string_map names = {0};
    FOR_EACH(frame, incident->failure.native_stack)
        if (frame->owner == J9T_OWNER_JDK && frame->module && is_text_frame(frame, frame->module))
            string_map_slot(&names, frame->module);
    if (!names.count || (incident->vm.os && !string_equals(incident->vm.os, "Linux")))
        return;
    if (options->jdk)
        list_jdk_directory(&symbolizer, options->jdk);
    else if (options->sysroot && incident->vm.java_home && !strpbrk(incident->vm.java_home, "*?[{\\"))
        list_jdk_directory(&symbolizer, arena_printf(arena, "%s/%s", options->sysroot, incident->vm.java_home));
    string_map_slot(&names, "libj9vm29.so");
    bool has_build_date = false;
    for (size_t i = 0; i < names.count; i++)
        add_library(&symbolizer, names.entries[i].key);
    FOR_EACH(library, symbolizer.libraries)
        has_build_date |= incident->vm.build_date.known && string_equals(get_module(*library)->name, "libj9vm29.so");
    const bool is_match = !symbolizer.mismatch &&
                          symbolizer.call_count >= (has_build_date ? MIN_CALL_COUNT_WITH_BUILD_DATE : MIN_CALL_COUNT);
    FOR_EACH(library, symbolizer.libraries) {
        if (is_match)
            symbolize_frames(*library, &incident->failure);
        native_destroy((*library)->native);
    }
    if (!is_match && (options->jdk || symbolizer.mismatch || symbolizer.libraries.count))
        PUSH(arena, incident->diagnostics, describe_rejection(symbolizer.mismatch, arena));
}
