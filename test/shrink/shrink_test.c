#include "core/reader.h"
#include "gc/thread_objects.h"
#include "model/incident_json.h"
#include "shrink/options.h"
#include "shrink/shrink.h"
#include "shrink/strings.h"
#include "support/suite.h"
#include "support/synthetic.h"
#include "util/text.h"
#include "vm/monitors.h"

#define SECRET "Kq7zXw2-Zq8vLx41mWp"

/* Starts as {0}. */
struct trial {
    struct arena arena;
    struct dump *original, *reopened;
    struct shrunk_core shrunk;
};

static void trial_deinit(struct trial *trial)
{
    dump_destroy(trial->original);
    dump_destroy(trial->reopened);
    arena_deinit(&trial->arena);
}

/* Takes over the dump. */
static void shrink(struct trial *trial, struct dump *dump)
{
    struct error error;
    trial->original = dump;
    ck_assert_msg(shrink_dump(dump, &trial->arena, &trial->shrunk, &error), "%s", error.message);
    trial->reopened = dump_of_bytes(trial->shrunk.image.bytes, trial->shrunk.image.size, VM_OPTIONAL, &error);
    ck_assert_ptr_nonnull(trial->reopened);
}

static bool holds(const struct trial *trial, const void *bytes, size_t size)
{
    return memmem(trial->shrunk.image.bytes, trial->shrunk.image.size, bytes, size) != nullptr;
}

static bool holds_part_of_secret(const struct trial *trial, size_t length)
{
    for (size_t at = 0; at + length <= strlen(SECRET); at++)
        if (holds(trial, &SECRET[at], length))
            return true;
    return false;
}

static void assert_same(const json_t *before, const json_t *after, const char *path, const char *scene)
{
    const json_t *a = json_get_path(before, path), *b = json_get_path(after, path);
    ck_assert_msg(a == b || json_equal(a, b), "%s: %s differs", scene, path);
}

static void ignore_read(struct read_observer *observer, uint64_t address, uint64_t size)
{
    (void)observer, (void)address, (void)size;
}

static void check_scene(const char *scene, enum target_cpu cpu)
{
    static const char *const paths[] = {"findings",
                                        "deadlocks",
                                        "failure.java_stack",
                                        "failure.kind",
                                        "failure.native_stack",
                                        "failure.thread",
                                        "failure.fault_address",
                                        "vm.release"};
    SCOPED(trial_deinit) struct trial trial = {0};
    shrink(&trial, dump_of_jvm(play_scene(scene, (struct jvm_options){.cpu = cpu})));
    ck_assert_str_eq(trial.shrunk.before.fingerprint, trial.shrunk.after.fingerprint);
    /* With an observer, the verdict leaves the heap alone. */
    trial.original->core.observer = &(struct read_observer){ignore_read};
    json_t *before = incident_to_json(judge_dump(trial.original));
    json_t *after = incident_to_json(judge_dump(trial.reopened));
    /* That evidence names a jar, whose made-up URL has no protocol, and so is not known to be local. */
    for (size_t i = 0; i < 2 && starts_with(scene, "null-class-object"); i++)
        json_object_del(json_array_get(json_get_path(i ? after : before, "findings"), 0), "evidence");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_same(before, after, paths[i], arena_printf(&trial.arena, "%s on CPU %d", scene, cpu));
    json_decref(before);
    json_decref(after);
    ck_assert_uint_eq(trial.reopened->vm->objects.heap_end, trial.original->vm->objects.heap_end);
    ck_assert(dump_has_diagnostic(trial.reopened, "core-shrunk"));
    FOR_EACH(diagnostic, trial.reopened->diagnostics.list)
        ck_assert_msg(!diagnostic->is_damage || dump_has_diagnostic(trial.original, diagnostic->code), "%s",
                      diagnostic->message);
}

START_TEST(every_scene_keeps_its_verdict_on_every_cpu)
{
    for (const struct scene *scene = scenes; scene->name; scene++)
        for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++)
            check_scene(scene->name, cpu);
}
END_TEST

START_TEST(a_removed_byte_is_not_zero_and_not_corruption)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    const uint64_t text = jvm_c_string(jvm, SECRET), thread = jvm->main_thread;
    const uint64_t link = jvm_at(jvm, thread, "J9VMThread.linkNext"), code = jvm->libj9vm + LIBRARY_CODE;
    SCOPED(trial_deinit) struct trial trial = {0};
    shrink(&trial, dump_of_jvm(jvm));
    const struct core *core = &trial.reopened->core;
    ck_assert_int_eq(core_status_at(core, link), READ_OK);
    ck_assert_int_eq(core_status_at(core, text), READ_REMOVED);
    ck_assert_int_eq(core_status_at(core, code), READ_NOT_DUMPED);
    ck_assert_int_eq(core_status_at(core, SLOT), READ_UNMAPPED);
}
END_TEST

START_TEST(data_in_registers_is_unknown_and_not_zero)
{
    static const uint64_t number = 4111111111111111;
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        struct jvm *jvm = play_scene("healthy", (struct jvm_options){.cpu = cpu});
        const struct cpu_facts *facts = jvm->image.cpu;
        struct signal_state signal = {.number = 11, .code = 1, .address = 0x18};
        signal.registers[facts->pc] = jvm->libj9vm + LIBRARY_CODE + 0x40;
        signal.registers[facts->sp] = jvm_native_stack_top(jvm, jvm->main_thread) - 512;
        signal.registers[facts->scratch[0]] = decode_integer((const uint8_t *)SECRET, SLOT, facts->big_endian);
        signal.registers[facts->scratch[1]] = number;
        jvm_dump_on_signal(jvm, jvm->main_thread, &signal);
        SCOPED(trial_deinit) struct trial trial = {0};
        shrink(&trial, dump_of_jvm(jvm));
        ck_assert(!holds_part_of_secret(&trial, 4));
        ck_assert(!holds(&trial, &number, sizeof number) &&
                  !holds(&trial, &(uint64_t){__builtin_bswap64(number)}, SLOT));
        ck_assert(!holds(&trial, "E9B08A568F1C7", strlen("E9B0862BBF1C7")));
        ck_assert_uint_eq(judge_dump(trial.reopened)->failure.registers.count,
                          judge_dump(trial.original)->failure.registers.count - 2);
    }
}
END_TEST

START_TEST(an_applications_own_out_of_memory_message_is_dropped)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    const uint64_t error = jvm_add_object(jvm, jvm_find_class(jvm, "java/lang/OutOfMemoryError"));
    jvm_set_field(jvm, error, "detailMessage", jvm_add_string(jvm, "Java heap space: " SECRET));
    jvm_dump_on_event(jvm, jvm->main_thread, EVENT_SYSTHROW, error);
    SCOPED(trial_deinit) struct trial trial = {0};
    shrink(&trial, dump_of_jvm(jvm));
    ck_assert(!holds_part_of_secret(&trial, 4));
    ck_assert_int_eq(judge_dump(trial.reopened)->failure.kind, J9T_FAILURE_OOM);
}
END_TEST

/* Crashes come from overruns, so the JVM's structures cannot be trusted to hold what they should. */
START_TEST(text_that_overran_a_structure_is_dropped)
{
    enum { LENGTH = 16 };
    for (uint64_t offset = 0;; offset += SLOT) {
        struct jvm *jvm = play_scene("deadlock", (struct jvm_options){0});
        const uint64_t class = jvm_find_class(jvm, "demo/Shop")->address;
        const uint64_t targets[] = {jvm->main_thread, class, jvm_get(jvm, class, "J9Class.romClass")};
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            memcpy(image_bytes(&jvm->image, targets[i] + offset, LENGTH), SECRET, LENGTH);
        SCOPED(trial_deinit) struct trial trial = {0};
        shrink(&trial, dump_of_jvm(jvm));
        ck_assert_msg(!holds_part_of_secret(&trial, 4), "at offset %d", (int)offset);
        if (offset + LENGTH >= layout_type(&trial.original->vm->layout, "J9ROMClass")->size)
            break;
    }
}
END_TEST

START_TEST(an_owned_lock_without_waiters_is_kept)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    const uint64_t lock = jvm_add_object(jvm, jvm_find_class(jvm, SYNCHRONIZER_CLASS));
    const uint64_t owner = jvm_get(jvm, jvm->main_thread, "J9VMThread.threadObject");
    jvm_set_field(jvm, lock, "exclusiveOwnerThread", owner);
    SCOPED(trial_deinit) struct trial trial = {0};
    shrink(&trial, dump_of_jvm(jvm));
    const struct thread_objects objects = find_thread_objects(trial.reopened->vm);
    ck_assert_uint_eq(objects.synchronizers.count, 1);
    ck_assert_uint_eq(objects.synchronizers.items[0].object, lock);
    ck_assert_uint_eq(objects.synchronizers.items[0].owner, owner);
}
END_TEST

START_TEST(credentials_are_overwritten_in_both_widths)
{
    uint8_t bytes[] = "\177ELF\2\1\0\0a://b:c@d\0\0\0a\0:\0/\0/\0b\0@\0d\0";
    static const uint8_t expected[] = "\177ELF\2\1\0\0a://***@d\0\0\0a\0:\0/\0/\0*\0@\0d\0";
    uint8_t parts[sizeof bytes];
    memset(parts, PART_THREADS, sizeof parts);
    overwrite_credentials(&(struct core_image){bytes, parts, sizeof bytes});
    ck_assert_mem_eq(bytes, expected, sizeof bytes);
}
END_TEST

START_TEST(options_lose_their_values)
{
    static const char *const cases[][2] = {
        {"-Xmx64m", "-Xmx64m"},
        {"-Xgcpolicy:balanced", "-Xgcpolicy:balanced"},
        {"-XX:+KeepJNIIDs", "-XX:+KeepJNIIDs"},
        {"-Dlog4j2.token=abc", "-Dlog4j2.token=***"},
        {"-XX:Anything=123", "-XX:Anything=***"},
        {"-Xshareclasses:name=abc", "-Xshareclasses:***"},
        {"-javaagent:/a.jar=abc", "-javaagent:***"},
        {"-Xbootclasspath/a:/abc", "-Xbootclasspath***"},
        {"-Xmx64mabc", "-Xmx***"},
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(mask_shrunk_option(&arena, cases[i][0]), cases[i][1]);
    ck_assert_ptr_null(mask_shrunk_option(&arena, "abc"));
}
END_TEST

START_TEST(strings_are_listed_in_both_widths)
{
    uint8_t bytes[] = "\177ELF\2\1\0narrow\0\0w\0i\0d\0e\0\1\xe5\xb7\xa5\xe4\xba\xba 1\0abc\0narrow";
    uint8_t parts[sizeof bytes];
    memset(parts, PART_VM, sizeof parts);
    SCOPED(arena_deinit) struct arena arena = {0};
    j9t_texts strings[PART_COUNT] = {0};
    list_strings(&(struct core_image){bytes, parts, sizeof bytes}, &arena, strings);
    ck_assert_uint_eq(strings[PART_VM].count, 3);
    ck_assert_str_eq(strings[PART_VM].items[0], "narrow");
    ck_assert_str_eq(strings[PART_VM].items[1], "工人 1");
    ck_assert_str_eq(strings[PART_VM].items[2], "wide");
}
END_TEST

/* Whatever its length, a truncated file is rejected, or known to be shrunk and truncated. */
START_TEST(a_truncated_file_is_never_an_ordinary_core)
{
    SCOPED(trial_deinit) struct trial trial = {0};
    shrink(&trial, dump_of_jvm(play_scene("bad-receiver", (struct jvm_options){0})));
    for (size_t size = 0; size < trial.shrunk.image.size; size += 61) {
        SCOPED(arena_deinit) struct arena arena = {0};
        struct core core;
        struct error error;
        if (!core_init(&core, trial.shrunk.image.bytes, size, &(struct diagnostics){.arena = &arena}, &error))
            continue;
        ck_assert(core.missing_bytes && (core.is_shrunk || !core.extents.count));
        FOR_EACH(extent, trial.reopened->core.extents)
            if (core.is_shrunk && core_status_at(&core, extent->address) == READ_REMOVED)
                ck_abort_msg("truncated at %zu, and reported as removed", size);
    }
}
END_TEST

SUITE("shrink", every_scene_keeps_its_verdict_on_every_cpu, a_removed_byte_is_not_zero_and_not_corruption,
      data_in_registers_is_unknown_and_not_zero, an_applications_own_out_of_memory_message_is_dropped,
      text_that_overran_a_structure_is_dropped, an_owned_lock_without_waiters_is_kept,
      credentials_are_overwritten_in_both_widths, options_lose_their_values, strings_are_listed_in_both_widths,
      a_truncated_file_is_never_an_ordinary_core)
