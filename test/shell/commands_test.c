/* Commands on structures that no sample core has. */
#include "shell/complete.h"
#include "shell/session.h"

#include <inttypes.h>

static uint64_t add_category(struct jvm *jvm, const char *name, uint64_t bytes, const uint32_t *children, size_t count)
{
    const uint64_t category = jvm_new(jvm, "OMRMemCategory"), codes = jvm_alloc(jvm, 4 * count + 4, 4);
    jvm_set(jvm, category, "OMRMemCategory.name", jvm_c_string(jvm, name));
    jvm_set(jvm, category, "OMRMemCategory.liveBytes", bytes);
    jvm_set(jvm, category, "OMRMemCategory.liveAllocations", bytes != 0);
    jvm_set(jvm, category, "OMRMemCategory.numberOfChildren", count);
    jvm_set(jvm, category, "OMRMemCategory.children", codes);
    for (size_t i = 0; i < count; i++)
        image_put(&jvm->image, codes + 4 * i, 4, children[i]);
    return category;
}

static void fill_set(struct jvm *jvm, uint64_t set, const uint64_t *categories, size_t count)
{
    const uint64_t table = jvm_alloc(jvm, 8 * count, 8);
    jvm_set(jvm, set, "OMRMemCategorySet.numberOfCategories", count);
    jvm_set(jvm, set, "OMRMemCategorySet.categories", table);
    for (size_t i = 0; i < count; i++)
        image_put(&jvm->image, table + 8 * i, 8, categories[i]);
}

static struct dump *dump_with_categories(uint32_t child_of_vm)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){.cpu = CPU_S390X});
    define_shape(&jvm->shapes,
                 "OMRMemCategory name:U8* liveBytes:U64 liveAllocations:U64 numberOfChildren:U32 children:U32*");
    define_shape(&jvm->shapes, "OMRMemCategorySet numberOfCategories:U32 categories:void**");
    define_shape(
        &jvm->shapes,
        "J9PortControlData language_memory_categories:OMRMemCategorySet omr_memory_categories:OMRMemCategorySet");
    define_shape(&jvm->shapes, "OMRPortLibraryGlobalData corruptedMemoryBlock:void* control:J9PortControlData");
    define_shape(&jvm->shapes, "OMRPortLibrary portGlobals:OMRPortLibraryGlobalData*");
    const uint64_t library = jvm_new(jvm, "OMRPortLibrary"), globals = jvm_new(jvm, "OMRPortLibraryGlobalData");
    const uint64_t control = jvm_at(jvm, globals, "OMRPortLibraryGlobalData.control");
    jvm_set(jvm, jvm->vm, "J9JavaVM.portLibrary", library);
    jvm_set(jvm, library, "OMRPortLibrary.portGlobals", globals);
    const uint64_t own[] = {add_category(jvm, "JRE", 0, (uint32_t[]){1, 2}, 2),
                            add_category(jvm, "VM", 500, &child_of_vm, 1), add_category(jvm, "Unused", 0, nullptr, 0)};
    const uint64_t omr[] = {add_category(jvm, "Threads", 1234000, nullptr, 0)};
    fill_set(jvm, jvm_at(jvm, control, "J9PortControlData.language_memory_categories"), own, COUNT_OF(own));
    fill_set(jvm, jvm_at(jvm, control, "J9PortControlData.omr_memory_categories"), omr, COUNT_OF(omr));
    return dump_of_jvm(jvm);
}

START_TEST(native_memory_adds_up_along_the_tree)
{
    SCOPED(dump_release) struct dump *dump = dump_with_categories(0x80000000);
    ck_assert_str_eq(answer_to(dump, "!nativememinfo | grep bytes"), "JRE: 1,234,500 bytes / 2 allocations\n"
                                                                     "+--VM: 1,234,500 bytes / 2 allocations\n"
                                                                     "|  +--Threads: 1,234,000 bytes / 1 allocation\n"
                                                                     "|  +--Other: 500 bytes / 1 allocation\n");
}
END_TEST

START_TEST(a_tree_of_categories_that_runs_in_a_circle_is_refused)
{
    SCOPED(dump_release) struct dump *dump = dump_with_categories(0);
    ASSERT_HAS(answer_to(dump, "!nativememinfo"), "invalid value");
}
END_TEST

START_TEST(system_monitors_show_owner_and_waiters_and_survive_a_circle)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    define_shape(&jvm->shapes,
                 "J9ThreadMonitorPool next:J9ThreadMonitorPool* entries:J9ThreadMonitor spare:J9ThreadMonitor");
    define_shape(&jvm->shapes, "J9ThreadLibrary monitor_pool:J9ThreadMonitorPool*");
    const uint64_t thread = jvm_get(jvm, jvm->main_thread, "J9VMThread.osThread"), stranger = jvm_new(jvm, "J9Thread");
    const uint64_t library = jvm_new(jvm, "J9ThreadLibrary"), pool = jvm_new(jvm, "J9ThreadMonitorPool");
    const uint64_t monitor = jvm_at(jvm, pool, "J9ThreadMonitorPool.entries");
    jvm_set(jvm, thread, "J9Thread.library", library);
    jvm_set(jvm, library, "J9ThreadLibrary.monitor_pool", pool);
    jvm_set(jvm, pool, "J9ThreadMonitorPool.next", pool);
    jvm_set(jvm, monitor, "J9ThreadMonitor.name", jvm_c_string(jvm, "VM thread list"));
    jvm_set(jvm, monitor, "J9ThreadMonitor.count", 1);
    jvm_set(jvm, monitor, "J9ThreadMonitor.owner", thread);
    jvm_set(jvm, monitor, "J9ThreadMonitor.waiting", stranger);
    jvm_set(jvm, jvm_at(jvm, pool, "J9ThreadMonitorPool.spare"), "J9ThreadMonitor.count", UINT64_MAX);
    const uint64_t main_thread = jvm->main_thread;
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const char *answer = answer_to(dump, "!monitors system all");
    ASSERT_HAS(answer, arena_printf(&dump->arena,
                                    "\"VM thread list\"\n\tOwner:\t!j9vmthread 0x%" PRIx64 "\t\"main\"\n"
                                    "\tWaiting (Notify Waiter):\n\t\t!j9thread 0x%" PRIx64 "\t[osthread]\n",
                                    main_thread, stranger));
    ck_assert_ptr_null(strstr(answer, "\"\""));
    ASSERT_HAS(answer, "FAILED: ");
}
END_TEST

START_TEST(paths_follow_java_and_c_fields)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        struct jvm *jvm = play_scene("healthy", (struct jvm_options){.cpu = cpu});
        const struct jvm_class *class = jvm_add_class(
            jvm,
            &(struct class_plan){"demo/Node", .fields = {"next Ldemo/Node;", "label Ljava/lang/String;", "count I"}});
        const uint64_t first = jvm_add_object(jvm, class), second = jvm_add_object(jvm, class);
        jvm_set_field(jvm, first, "next", second);
        jvm_set_field(jvm, second, "label", jvm_add_string(jvm, "a\033]0;b\a"));
        jvm_set_field(jvm, second, "count", (uint32_t)-5);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        ASSERT_HAS(answer_to(dump, "print %" PRIu64 ".next.count", first), " = -5 (0xfffffffb)\n");
        ASSERT_HAS(answer_to(dump, "print %" PRIu64 "->next->label", first), " = \"a\\x1b]0;b\\x07\" @ 0x");
        ASSERT_HAS(answer_to(dump, "print %" PRIu64 ".next.label.value[0]", first), " = 97 (0x61)\n");
        ASSERT_HAS(answer_to(dump, "print %" PRIu64 ".next.label.value[7]", first), "FAILED: index 7 is outside");
        ASSERT_HAS(answer_to(dump, "print %" PRIu64 ".next.next.count", first), "FAILED: 'count' follows null");
        ASSERT_HAS(answer_to(dump, "print %" PRIu64 ".nope", first), "FAILED: demo/Node has no field 'nope'");
        ASSERT_HAS(answer_to(dump, "print vm.mainThread.osThread.tid"), "(4100)\n");
        ASSERT_HAS(answer_to(dump, "x/j demo.Node"), "int count = -5");
        ASSERT_HAS(answer_to(dump, "!findinstances demo/Node"), "Objects found: 2\n");
        ASSERT_HAS(answer_to(dump, "whatis %" PRIx64 "+4", second), "offset 4 within demo/Node instance");
        ASSERT_HAS(answer_to(dump, "findptr %" PRIx64 ",%" PRIx64, second, first), "#0: 0xa");
    }
}
END_TEST

START_TEST(a_search_finds_a_match_that_lies_across_two_mappings)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    memcpy(image_map(&jvm->image, 0x50000000, 0x1000, true)->bytes + 0xffd, "nee", 3);
    image_map(&jvm->image, 0x50002000, 0x1000, false);
    memcpy(image_map(&jvm->image, 0x50001000, 0x1000, true)->bytes, "dle needle", 10);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ASSERT_HAS(answer_to(dump, "find needle,,,,8,9"), "#0: 0x50000ffd\n#1: 0x50001004\n\n50001004: 6e656564 6c650000");
    ASSERT_HAS(answer_to(dump, "find 0x6e6565,50000000,,4"), "#0: 0x50001004\n");
    ASSERT_HAS(answer_to(dump, "find needle,,50000ffc"), "No matches found.");
    ASSERT_HAS(answer_to(dump, "!j9x 0x50001ff8"),
               "0000000000000000 ???????????????? [ ........???????? ] \nFAILED: !j9x: 0x50002000 is not in the dump");
}
END_TEST

static const char *completions_of(struct dump *dump, const char *line)
{
    struct shell shell = {.dump = dump, .vm = dump->vm};
    const struct completions found = complete_line(&shell, line, &dump->arena);
    const char *text = arena_printf(&dump->arena, "%zu", found.typed);
    FOR_EACH(word, found.words)
        text = arena_printf(&dump->arena, "%s %s", text, *word);
    return text;
}

START_TEST(commands_types_classes_and_choices_are_completed)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    jvm_add_class(jvm, &(struct class_plan){.name = "demo/Sh\033[2J"});
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert_str_eq(completions_of(dump, "!GPI"), "4 !gpinfo");
    ck_assert_str_eq(completions_of(dump, "!j9class"), "8 !j9class !j9classloader !j9classshape");
    ck_assert_str_eq(completions_of(dump, "info m"), "1 mmap mod");
    ck_assert_str_eq(completions_of(dump, "!threads st"), "2 stack stackslots");
    ck_assert_str_eq(completions_of(dump, "!dumpromclass name:demo/Sh"), "7 demo/Shop");
    ck_assert_str_eq(completions_of(dump, "help dead"), "4 deadlock");
    ck_assert_str_eq(completions_of(dump, "!stack demo"), "4");
}
END_TEST

SUITE("shell commands", native_memory_adds_up_along_the_tree, a_tree_of_categories_that_runs_in_a_circle_is_refused,
      system_monitors_show_owner_and_waiters_and_survive_a_circle, paths_follow_java_and_c_fields,
      a_search_finds_a_match_that_lies_across_two_mappings, commands_types_classes_and_choices_are_completed)
