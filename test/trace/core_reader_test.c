#include "support/suite.h"
#include "support/synthetic.h"
#include "trace/core_reader.h"
#include "trace/merge.h"

/* Gives the newest buffer. */
static uint64_t add_entry(struct jvm *jvm, uint32_t time, const char *text, bool is_assertion)
{
    jvm_trace_assertion(jvm, jvm->main_thread, time, text, 1, "(x)");
    const uint64_t storage = jvm_get(jvm, jvm->vm, "J9JavaVM.j9rasGlobalStorage");
    const uint64_t buffer =
        jvm_get(jvm, jvm_get(jvm, storage, "RasGlobalStorage.utGlobalData"), "UtGlobalData.traceGlobal");
    const uint64_t record = jvm_at(jvm, buffer, "UtTraceBuffer.record");
    if (!is_assertion)
        *image_bytes(&jvm->image, record + image_get(&jvm->image, record + 56, 4) + 2, 1) ^= 0x40;
    return buffer;
}

struct recording {
    struct read_observer observer;
    const struct core *core;
    char seen[4096];
    size_t size;
};

static void record_read(struct read_observer *observer, uint64_t address, uint64_t size)
{
    struct recording *recording = (struct recording *)observer;
    const struct extent *extent = core_extent_at(recording->core, address);
    ck_assert(extent && recording->size + size <= sizeof recording->seen);
    memcpy(recording->seen + recording->size, extent->bytes + (address - extent->address), size);
    recording->size += size;
}

static bool saw(const struct recording *recording, const char *text)
{
    return memmem(recording->seen, recording->size, text, strlen(text)) != nullptr;
}

static uint64_t count_entries(const struct trace *trace)
{
    SCOPED(trace_merger_deinit) struct trace_merger merger;
    trace_merger_init(&merger, trace, (struct j9t_number){0});
    for (struct trace_entry entry; trace_merger_next(&merger, &entry);)
        continue;
    return merger.entry_count;
}

START_TEST(an_observer_sees_no_arguments_but_those_of_assertions)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){.cpu = CPU_S390X});
    add_entry(jvm, 1, "password", false);
    add_entry(jvm, 2, "swalk.c", true);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    struct recording recording = {.observer = {record_read}, .core = &dump->core};
    dump->core.observer = &recording.observer;
    struct trace trace;
    ck_assert(trace_from_core(&trace, dump->vm));
    dump->core.observer = nullptr;
    ck_assert_uint_eq(count_entries(&trace), 2);
    ck_assert(saw(&recording, "swalk.c") && saw(&recording, "j9vm") && saw(&recording, "main"));
    ck_assert(!saw(&recording, "pass"));
}
END_TEST

START_TEST(cyclic_buffer_list_is_reported_and_repeats_nothing)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    const uint64_t older = add_entry(jvm, 1, "a.c", true), newer = add_entry(jvm, 2, "b.c", true);
    jvm_set(jvm, older, "UtTraceBuffer.globalNext", newer);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    struct trace trace;
    ck_assert(trace_from_core(&trace, dump->vm));
    ck_assert_uint_eq(count_entries(&trace), 2);
    ck_assert(dump_has_diagnostic(dump, "trace-unreadable"));
}
END_TEST

SUITE("trace in a core", an_observer_sees_no_arguments_but_those_of_assertions,
      cyclic_buffer_list_is_reported_and_repeats_nothing)
