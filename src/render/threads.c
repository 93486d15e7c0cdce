#include "render/threads.h"

#include "render/format.h"
#include "render/text_stacks.h"
#include "util/map.h"
#include "util/text.h"

#include <inttypes.h>

static constexpr size_t INDENT = 4;

static void print_if_present(FILE *out, const char *prefix, const char *text, const char *suffix)
{
    if (!text)
        return;
    fputs(prefix, out);
    print_escaped(out, text);
    fputs(suffix, out);
}

static void print_block(FILE *out, const struct block *block)
{
    print_if_present(out, "", block->title, ":\n");
    FOR_EACH(line, block->lines)
        print_if_present(out, "    ", line->text, "\n");
    fputc('\n', out);
}

static void print_wait(FILE *out, const json_t *wait)
{
    static const struct phrase verbs[] = {{"notification", "  waits to be notified on "},
                                          {"class-initialization", "  waits for the initialization of "},
                                          {"join", "  waits for the termination of "},
                                          {}};
    static const struct phrase relations[] = {{"join", ", which is \""}, {"task", ", run by \""}, {}};
    static const struct phrase owner_states[] = {{"terminated", ", which has terminated"},
                                                 {"detached", ", which has terminated or is unmounted"},
                                                 {"not-started", ", which has not started"},
                                                 {}};
    if (!wait)
        return;
    const char *kind = json_get_string(wait, "kind");
    print_if_present(out, find_phrase(verbs, kind) ?: "  waits for ", json_get_string_or(wait, "lock", "a lock"), "");
    print_if_present(out, find_phrase(relations, kind) ?: ", held by \"", json_get_string(wait, "owner"), "\"");
    print_if_present(out, "", find_phrase(owner_states, json_get_string(wait, "owner_state")), "");
    fputc('\n', out);
}

static void print_heading(FILE *out, const json_t *thread)
{
    print_if_present(out, "\"", json_get_string_or(thread, "name", ""),
                     json_get_boolean(thread, "virtual") ? "\" virtual," : "\"");
    print_if_present(out, " ", json_get_string_or(thread, "state", "state unknown"), "");
    print_if_present(out, ", ", json_get_string(thread, "vm_state_meaning"), "");
    print_if_present(out, ", on \"", json_get_string(thread, "carrier"), "\"");
    if (json_get_path(thread, "tid"))
        fprintf(out, ", tid %" PRIu64, json_get_count(thread, "tid"));
    print_if_present(out, ", J9VMThread ", json_get_string(thread, "address"), "");
    if (json_get_path(thread, "cpu_time_ns"))
        fprintf(out, ", CPU time %.3f s", (double)json_get_count(thread, "cpu_time_ns") / 1e9);
    fputc('\n', out);
    if (json_get_count(thread, "cpu_percent"))
        fprintf(out, "  used %" PRIu64 "%% of a CPU since the previous dump\n", json_get_count(thread, "cpu_percent"));
    if (json_get_count(thread, "top_cpu_percent"))
        fprintf(out, "  uses %" PRIu64 "%% of a CPU in top\n", json_get_count(thread, "top_cpu_percent"));
    if (json_get_count(thread, "unchanged_count") && !json_get_boolean(thread, "idle"))
        fprintf(out, "  made no progress in the last %" PRIu64 " dumps\n",
                json_get_count(thread, "unchanged_count") + 1);
    print_wait(out, json_get_path(thread, "waits_for"));
    JSON_EACH(lock, json_get_path(thread, "holds"))
        print_if_present(out, "  holds ", json_get_string(lock, "lock"),
                         json_string_equals(lock, "kind", "read-lock") ? " for reading\n" : "\n");
    if (json_get_boolean(thread, "stack_stale"))
        fputs("  was running: its Java stack is the last that it recorded, and is out of date\n", out);
    if (!json_get_boolean(thread, "stack_complete"))
        fputs("  its Java stack is incomplete\n", out);
}

static void print_stacks(FILE *out, const json_t *thread)
{
    if (json_array_size(json_get_path(thread, "java_stack")))
        print_java_stack(out, json_get_path(thread, "java_stack"), INDENT);
    else
        fprintf(out, "%*s(no Java frames)\n", (int)INDENT, "");
    if (json_array_size(json_get_path(thread, "native_stack"))) {
        fputs("  native stack:\n", out);
        print_native_stack(out, json_get_path(thread, "native_stack"), INDENT);
    }
    fputc('\n', out);
}

static uint64_t hash_stacks(const json_t *thread)
{
    uint64_t hash = json_get_count(thread, "stack_group");
    JSON_EACH(frame, json_get_path(thread, "native_stack"))
        hash = hash * UINT64_C(0x9e3779b97f4a7c15) + json_get_address(frame, "pc");
    return hash;
}

/* Groups come in the order of their first threads. */
static void print_thread_groups(FILE *out, const json_t *threads, struct arena *arena)
{
    typedef LIST(const json_t *) thread_group;
    LIST(thread_group) groups = {};
    SCOPED(map_deinit) struct map positions = {};
    JSON_EACH(thread, threads) {
        uint64_t *position = map_slot(&positions, hash_stacks(thread));
        if (!*position || !groups.items) {
            PUSH(arena, groups, (thread_group){});
            *position = groups.count;
        }
        PUSH(arena, groups.items[*position - 1], thread);
    }
    FOR_EACH(group, groups) {
        FOR_EACH(thread, *group)
            print_heading(out, *thread);
        print_stacks(out, group->items ? group->items[0] : nullptr);
    }
}

void render_threads(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {};
    const json_t *threads = json_get_path(result, "threads"), *summary = json_get_path(result, "summary");
    size_t virtual_count = 0;
    JSON_EACH(thread, threads)
        virtual_count += json_get_boolean(thread, "virtual");
    fputs(format_count(&arena, json_array_size(threads) - virtual_count, "platform thread"), out);
    if (virtual_count)
        fprintf(out, " and %zu virtual", virtual_count);
    if (json_array_size(json_get_path(summary, "dumps")) > 1)
        fprintf(out, " in the last of %zu dumps", json_array_size(json_get_path(summary, "dumps")));
    fputs(". Threads with the same stack are listed together.\n\n", out);
    block_list blocks = {};
    JSON_EACH(deadlock, json_get_path(result, "deadlocks")) {
        const json_t *steps = json_get_path(deadlock, "steps");
        const char *title =
            arena_printf(&arena, "Deadlock of %s", format_count(&arena, json_array_size(steps), "thread"));
        add_block(&arena, &blocks, (struct block){.title = title, .lines = build_deadlock_lines(&arena, steps)});
    }
    add_thread_summary_blocks(&arena, &blocks, summary);
    FOR_EACH(block, blocks)
        print_block(out, block);
    print_thread_groups(out, threads, &arena);
}

static void print_class(FILE *out, const json_t *class)
{
    fprintf(out, "%-12s %-12s ", json_get_string_or(class, "address", "?"), json_get_string_or(class, "state", "-"));
    print_escaped(out, json_get_string_or(class, "name", "(unreadable name)"));
    if (json_get_count(class, "copies") > 1)
        fprintf(out, " (in %" PRIu64 " loaders)", json_get_count(class, "copies"));
    print_if_present(out, "  ", json_get_string_or(class, "loader.class", "?"), "");
    print_if_present(out, "@", json_get_string(class, "loader.address"), "");
    print_if_present(out, "  ", json_get_string(class, "source"), "");
    fputc('\n', out);
}

void render_classes(FILE *out, const json_t *result)
{
    const json_t *classes = json_get_path(result, "classes"), *loaders = json_get_path(result, "loaders");
    if (!json_array_size(loaders)) {
        fputs("No class matches.\n", out);
        return;
    }
    if (json_array_size(classes))
        fputs("ADDRESS      STATE        CLASS, LOADER AND SOURCE\n", out);
    JSON_EACH(class, classes)
        print_class(out, class);
    fputs(json_array_size(classes) ? "\n CLASSES  LOADER\n" : " CLASSES  LOADER\n", out);
    JSON_EACH(loader, loaders) {
        fprintf(out, "%8" PRIu64 "  ", json_get_count(loader, "classes"));
        print_escaped(out, json_get_string_or(loader, "class", "?"));
        print_if_present(out, "@", json_get_string_or(loader, "address", "?"), "\n");
    }
}
