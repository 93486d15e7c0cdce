/* The input is read as a tracker's JSON and as an index file. What an import writes must load, and be safe to match. */
#include "known_issues/import.h"
#include "known_issues/match.h"
#include "known_issues/query.h"
#include "model/incident_json.h"
#include "util/memory_stream.h"

#include <string.h>

static void use_index(const struct issue_index *index)
{
    struct j9t_native_frame frames[] = {
        {.module = "libj9jit29.so", .module_offset = J9T_KNOWN(0x10), .symbol = "TR_Optimizer::first(int)"},
        {.module = "libj9jit29.so", .module_offset = J9T_KNOWN(0x20), .symbol = "second"},
    };
    const struct j9t_failure failures[] = {
        {.kind = J9T_FAILURE_JIT_ASSERTION,
         .assertion = {"Widget.cpp", J9T_KNOWN(120), "widget != NULL", .message = "no widget for this node"}},
        {.kind = J9T_FAILURE_SIGNAL,
         .signal = "SIGSEGV",
         .module = "libj9jit29.so",
         .vm_state = J9T_KNOWN(0x501ff),
         .native_stack = {frames, COUNT_OF(frames)}},
    };
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        struct j9t_incident incident = {.vm = {.release = "0.51.0", .arch = "x86-64"}, .failure = failures[i]};
        match_known_issues(index, &incident, (local_seconds){}, index->arena);
        json_decref(incident_to_json(&incident));
    }
    const entry_list entries = find_entries(index, "1", index->arena);
    FOR_EACH(entry, entries)
        json_decref(create_entry_json(entry));
}

static bool load_and_use(const char *bytes, size_t size)
{
    SCOPED(arena_deinit) struct arena arena = {};
    SCOPED(issue_index_deinit) struct issue_index index = {.arena = &arena};
    struct error error;
    if (!add_index_bytes(&index, "index", bytes, size, &error))
        return false;
    use_index(&index);
    return true;
}

/* A checksum that fits makes the lines skip validation. */
static bool load_with_checksum(const char *lines, size_t size)
{
    SCOPED(memory_stream_deinit) struct memory_stream file;
    memory_stream_init(&file);
    print_index_file(file.stream, "2026-01-01", lines, size);
    const char *text = memory_stream_get_text(&file);
    return load_and_use(text, file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    load_and_use((const char *)bytes, size);
    load_with_checksum((const char *)bytes, size);

    SCOPED(memory_stream_deinit) struct memory_stream lines;
    memory_stream_init(&lines);
    SCOPED(issue_import_deinit) struct issue_import import = {.lines = lines.stream};
    struct memory_source source = create_memory_source((const char *)bytes, size);
    struct error error;
    if (import_issues(&import, &source.source, &error)) {
        const char *text = memory_stream_get_text(&lines);
        if (!load_with_checksum(text, lines.size))
            abort();
    }
    return 0;
}
