#include "support/suite.h"
#include "support/synthetic.h"
#include "util/text.h"
#include "vm/stack_start.h"

#include <inttypes.h>

/* "tax:32i price:21c": method, line and the first letter of the mode, with a capital for interpreted. */
static const char *outline(struct dump *dump, const j9t_java_stack *stack)
{
    const char *text = "";
    FOR_EACH(frame, *stack)
        text = arena_printf(&dump->arena, "%s%s%s:%" PRIu64 "%c", text, *text ? " " : "", frame->method,
                            frame->line.value, "?Icin"[frame->mode]);
    return text;
}

static struct java_stack stack_of(struct dump *dump, size_t thread)
{
    return thread_java_stack(dump->vm, &vm_threads(dump->vm)->threads.items[thread], nullptr, &dump->arena);
}

static const char *outline_of(struct dump *dump, const struct java_stack *stack)
{
    const j9t_java_stack described = describe_java_stack(dump->vm, stack, &dump->arena);
    return outline(dump, &described);
}

START_TEST(all_kinds_of_frame_in_both_byte_orders)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(play_scene("healthy", (struct jvm_options){.cpu = cpu}));
        const struct java_stack stack = stack_of(dump, 1);
        ck_assert_int_eq(stack.reader.status, READ_OK);
        ck_assert(!stack.is_stale);
        ck_assert_str_eq(outline_of(dump, &stack), "sleep:0n rest:40I tax:32i price:21c run:11I");
    }
}
END_TEST

START_TEST(a_resolve_frame_leads_into_compiled_code)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    const struct jvm_class *shop = jvm_find_class(jvm, "demo/Shop");
    jvm_push_resolve_frame(
        jvm, jvm->main_thread,
        jvm_push_compiled(jvm, jvm->main_thread, jvm_method(jvm, shop, 1), jvm_method(jvm, shop, 2)));
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    const struct java_stack stack = stack_of(dump, 0);
    ck_assert_str_eq(outline_of(dump, &stack), "tax:32i price:21c main:13I");
}
END_TEST

START_TEST(crash_registers_win_over_the_threads_stale_record)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        SCOPED(dump_release)
        struct dump *dump = dump_of_jvm(play_scene("bad-receiver", (struct jvm_options){.cpu = cpu}));
        const struct j9t_failure *failure = &judge_dump(dump)->failure;
        ck_assert_str_eq(outline(dump, &failure->java_stack), "tax:32i price:21c main:13I");
        ck_assert(!failure->java_stack_is_stale);
        const struct java_stack recorded = stack_of(dump, 0);
        ck_assert_str_eq(outline_of(dump, &recorded), "main:13I");
        ck_assert(recorded.is_stale);
    }
}
END_TEST

START_TEST(a_stack_that_is_zeroed_or_circular_is_not_complete)
{
    for (int is_circular = 0; is_circular < 2; is_circular++) {
        struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
        const uint64_t thread = jvm->main_thread, method = jvm_get(jvm, thread, "J9VMThread.literals");
        jvm_push_interpreted(jvm, thread, method, 0);
        const uint64_t frame = jvm_get(jvm, thread, "J9VMThread.sp");
        if (is_circular)
            jvm_set(jvm, frame, "J9SFStackFrame.savedA0", jvm_get(jvm, thread, "J9VMThread.arg0EA"));
        else
            jvm_set(jvm, frame, "J9SFStackFrame.savedPC", 0);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        const struct java_stack stack = stack_of(dump, 0);
        ck_assert_int_eq(stack.reader.status, READ_INVALID);
        ck_assert_str_eq(outline_of(dump, &stack), "main:10I");
    }
}
END_TEST

START_TEST(a_corrupt_stack_in_the_collector_is_not_stale)
{
    enum { HAS_VM_ACCESS = 0x20, MARKING = 0x20002 };
    for (int is_collecting = 0; is_collecting < 2; is_collecting++) {
        struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
        const uint64_t thread = jvm->main_thread;
        jvm_push_interpreted(jvm, thread, jvm_get(jvm, thread, "J9VMThread.literals"), 0);
        jvm_set(jvm, jvm_get(jvm, thread, "J9VMThread.sp"), "J9SFStackFrame.savedPC", 0);
        jvm_set(jvm, thread, "J9VMThread.publicFlags", HAS_VM_ACCESS);
        jvm_set_vm_state(jvm, thread, is_collecting ? MARKING : 0);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        ck_assert(stack_of(dump, 0).is_stale == !is_collecting);
    }
}
END_TEST

START_TEST(line_deltas_of_every_size_wrap_around)
{
    struct jvm *jvm = jvm_create((struct jvm_options){0});
    /* +1, +3; then +31, -2; then +100, +8000; then +1000, -8000 */
    const uint8_t entries[] = {0x07, 0xbf, 0xfe, 0xd9, 0x40, 0x1f, 0xe0, 0xe8, 0x03, 0xc0, 0xe0};
    const uint64_t table = jvm_alloc(jvm, sizeof entries, 1);
    memcpy(image_bytes(&jvm->image, table, sizeof entries), entries, sizeof entries);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    struct reader reader = reader_of(&dump->core);
    struct line_cursor cursor = {.next_entry = table, .remaining = 4};
    const uint16_t expected[][2] = {{1, 3}, {32, 1}, {132, 8001}, {1132, 1}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        ck_assert(line_table_next(&reader, &cursor));
        ck_assert_uint_eq(cursor.bytecode_index, expected[i][0]);
        ck_assert_uint_eq(cursor.line, expected[i][1]);
    }
    ck_assert(!line_table_next(&reader, &cursor));
}
END_TEST

SUITE("Java stacks", all_kinds_of_frame_in_both_byte_orders, a_resolve_frame_leads_into_compiled_code,
      crash_registers_win_over_the_threads_stale_record, a_stack_that_is_zeroed_or_circular_is_not_complete,
      a_corrupt_stack_in_the_collector_is_not_stale, line_deltas_of_every_size_wrap_around)
