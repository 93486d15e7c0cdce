/* Everything below the verdict. */
#include "render/document.h"

#include "render/format.h"
#include "render/known_issues.h"
#include "render/memory.h"
#include "render/threads.h"
#include "util/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <time.h>

typedef const char *item_describer(struct arena *arena, const json_t *item);

static line_list describe_items(struct arena *arena, const json_t *items, item_describer *describe)
{
    line_list lines = {0};
    JSON_EACH(item, items)
        add_line(arena, &lines,
                 json_get_boolean(item, "current") || json_get_boolean(item, "damage") ? TONE_BAD : TONE_PLAIN,
                 describe(arena, item));
    return lines;
}

static line_list build_text_lines(struct arena *arena, const json_t *texts)
{
    line_list lines = {0};
    add_texts(arena, &lines, texts);
    return lines;
}

static const char *describe_assertion(struct arena *arena, const json_t *assertion)
{
    const char *text = append_if_present(arena, json_get_string(assertion, "file"), ":",
                                         format_known_number(arena, json_get_count(assertion, "line")), "");
    text = append_if_present(arena, text, ": ", json_get_string(assertion, "condition"), "");
    return append_if_present(arena, text, " on thread \"", json_get_string(assertion, "thread"), "\"");
}

static const char *describe_instruction(struct arena *arena, const json_t *instruction)
{
    const char *text =
        arena_printf(arena, "%s %s  %-20s  %s", json_get_boolean(instruction, "current") ? "=>" : "  ",
                     json_get_string_or(instruction, "address", "?"), json_get_string_or(instruction, "bytes", ""),
                     json_get_string_or(instruction, "text", "?"));
    return append_if_present(arena, text, "  ; ", json_get_string(instruction, "note"), "");
}

static const char *describe_event(struct arena *arena, const json_t *event)
{
    const char *text = append_if_present(arena, nullptr, "", json_get_string(event, "time"), "  ");
    return append_if_present(arena, append_if_present(arena, text, "", json_get_string_or(event, "id", "?"), ""), "  ",
                             json_get_string(event, "text"), "");
}

static const char *describe_diagnostic(struct arena *arena, const json_t *diagnostic)
{
    return append_if_present(arena, json_get_string(diagnostic, "message"), " [", json_get_string(diagnostic, "code"),
                             "]");
}

/* Those that point at something get a line each, and the rest share lines. */
static line_list build_register_lines(struct arena *arena, const json_t *registers)
{
    enum { PER_LINE = 3 };
    line_list lines = {0};
    LIST(const json_t *) undescribed = {0};
    JSON_EACH(item, registers) {
        if (json_get_string(item, "description"))
            add_line(arena, &lines, TONE_PLAIN,
                     arena_printf(arena, "%-7s %-18s  %s", json_get_string_or(item, "name", "?"),
                                  json_get_string_or(item, "value", "?"), json_get_string(item, "description")));
        else
            PUSH(arena, undescribed, item);
    }
    const char *row = "";
    for (size_t i = 0; i < undescribed.count; i++) {
        const bool ends_row = i % PER_LINE == PER_LINE - 1 || i + 1 == undescribed.count;
        row = arena_printf(arena, "%s%-7s %-*s", row, json_get_string_or(undescribed.items[i], "name", "?"),
                           ends_row ? 0 : 20, json_get_string_or(undescribed.items[i], "value", "?"));
        if (ends_row) {
            add_line(arena, &lines, TONE_PLAIN, row);
            row = "";
        }
    }
    return lines;
}

static line_list build_retainer_lines(struct arena *arena, const json_t *retainers)
{
    enum { MAX_RETAINER_COUNT = 8 };
    line_list lines = {0};
    JSON_EACH(retainer, retainers)
        if (lines.count < MAX_RETAINER_COUNT && !json_get_path(retainer, "parent"))
            add_line(arena, &lines, TONE_PLAIN,
                     arena_printf(arena, "%10s  %s", format_size(arena, json_get_count(retainer, "retained_bytes")),
                                  json_get_string_or(retainer, "label", "?")));
    return lines;
}

static const char *format_time(struct arena *arena, uint64_t milliseconds)
{
    const time_t seconds = (time_t)(milliseconds / 1000);
    struct tm parts;
    char text[64];
    if (!milliseconds || !gmtime_r(&seconds, &parts) || !strftime(text, sizeof text, "%F %T UTC", &parts))
        return nullptr;
    return arena_strdup(arena, text);
}

static const char *format_boolean(const json_t *value)
{
    return !json_is_boolean(value) ? nullptr : json_is_true(value) ? "yes" : "no";
}

static line_list build_process_lines(struct arena *arena, const json_t *incident)
{
    const json_t *vm = json_get_path(incident, "vm");
    const uint64_t heap_limit = json_get_count(vm, "heap_limit");
    const struct phrase facts[] = {
        {"Started", format_time(arena, json_get_count(vm, "start_time_ms"))},
        {"Dumped", format_time(arena, json_get_count(incident, "failure.time_ms"))},
        {"VM state", json_get_string(incident, "failure.vm_state")},
        {"Java home", json_get_string(vm, "java_home")},
        {"Heap limit", heap_limit ? format_size(arena, heap_limit) : nullptr},
        {"Compressed refs", format_boolean(json_get_path(vm, "compressed_references"))},
        {"Shared cache", format_boolean(json_get_path(vm, "shared_cache"))},
        {"Threads", format_known_number(arena, json_get_count(vm, "thread_count"))},
        {"Struct layouts", json_get_string(vm, "layout_source")},
    };
    line_list lines = {0};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i].text)
            add_line(arena, &lines, TONE_PLAIN, arena_printf(arena, "%-16s %s", facts[i].key, facts[i].text));
    JSON_EACH(library, json_get_path(vm, "libraries")) {
        const bool is_agent = json_get_boolean(library, "agent");
        if (is_agent || json_string_equals(library, "owner", "third-party"))
            add_line(arena, &lines, TONE_PLAIN,
                     arena_printf(arena, "%-16s %s", is_agent ? "Agent" : "Other library",
                                  json_get_string_or(library, "path", json_get_string_or(library, "name", "?"))));
    }
    return lines;
}

/* The launcher and the JDK's options.default add these to every JVM. Only the JSON lists them. */
static bool is_implicit_option(const char *option)
{
    static const char *const patterns[] = {
        "-Xoptionsfile=@(*options.default|[*][*][*])",
        "-Xlockword:@(mode=default,noLockword=java/lang/String,noLockword=java/util/MapEntry,*|[*][*][*])",
        "-XX:+EnsureHashed:@(java/lang/Class,java/lang/Thread|[*][*][*])",
        "-Xjcl:*",
        "-D@(com.ibm.oti.vm.bootstrap.library.path|sun.boot.library.path|sun.java.*|user.dir)=[*][*][*]",
        "-Djava.@(home|class.path|library.path|ext.dirs|runtime.version)=[*][*][*]",
        "_*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], option, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static const char *describe_option(struct arena *, const json_t *option)
{
    const char *text = json_string_value(option);
    return text && !is_implicit_option(text) ? text : nullptr;
}

static void add_observation(struct arena *arena, block_list *blocks, const json_t *finding, bool with_advice)
{
    const char *id = json_get_string_or(finding, "id", "unnamed");
    line_list evidence = build_text_lines(arena, json_get_path(finding, "evidence"));
    const char *url = json_get_string(finding, "upstream.url");
    if (url)
        add_line(arena, &evidence, TONE_PLAIN,
                 append_if_present(arena, append_if_present(arena, "See ", "", url, ""), " (fixed in OpenJ9 ",
                                   json_get_string(finding, "upstream.fixed_in"), ")"));
    const char *title = append_if_present(arena, append_if_present(arena, "Observation: ", "", id, ""), " (",
                                          json_get_string(finding, "confidence"), ")");
    add_block(arena, blocks, (struct block){title, evidence, BLOCK_ITEMS, false});
    add_block(arena, blocks,
              (struct block){append_if_present(arena, "Java stack", " of \"", json_get_string(finding, "thread"), "\""),
                             build_java_stack_lines(arena, json_get_path(finding, "java_stack")), BLOCK_LISTING,
                             false});
    if (with_advice)
        add_block(arena, blocks,
                  (struct block){arena_printf(arena, "What to do about %s", id),
                                 build_text_lines(arena, json_get_path(finding, "advice")), BLOCK_STEPS, false});
}

block_list build_detail_blocks(struct arena *arena, const json_t *incident)
{
    const json_t *failure = json_get_path(incident, "failure");
    const json_t *cause = incident_get_cause(incident);
    block_list blocks = {0};
    add_block(
        arena, &blocks,
        (struct block){"Evidence", build_text_lines(arena, json_get_path(cause, "evidence")), BLOCK_ITEMS, false});
    JSON_EACH(finding, json_get_path(incident, "findings"))
        if (finding != cause)
            add_observation(arena, &blocks, finding, cause != nullptr);
    add_block(arena, &blocks, build_known_issues_block(arena, incident));
    JSON_EACH(deadlock, json_get_path(incident, "deadlocks"))
        add_block(arena, &blocks,
                  (struct block){"Lock cycle", build_deadlock_lines(arena, json_get_path(deadlock, "steps")),
                                 BLOCK_ITEMS, false});
    const json_t *threads = json_get_path(incident, "threads");
    if (!json_array_size(json_get_path(incident, "findings")) && !incident_is_failure(incident))
        add_stack_group_blocks(arena, &blocks, threads);
    add_thread_summary_blocks(arena, &blocks, threads);
    add_memory_blocks(arena, &blocks, incident);
    /* The thread that requested a dump is of no interest beside the others. */
    const json_t *stacks = threads && json_string_equals(failure, "kind", "none") ? nullptr : failure;

    const char *java_title =
        append_if_present(arena, "Java stack", " of \"", json_get_string(failure, "thread.name"), "\"");
    if (json_get_boolean(failure, "java_stack_stale"))
        java_title = arena_printf(arena, "%s (stale: the thread was running)", java_title);
    const struct block rest[] = {
        {"Largest retainers", build_retainer_lines(arena, json_get_path(incident, "retainers")), BLOCK_LISTING, true},
        {"JVM messages", build_text_lines(arena, json_get_path(failure, "messages")), BLOCK_LISTING, false},
        {"Later assertions", describe_items(arena, json_get_path(failure, "later_assertions"), describe_assertion),
         BLOCK_ITEMS, false},
        {java_title, build_java_stack_lines(arena, json_get_path(stacks, "java_stack")), BLOCK_LISTING,
         !incident_is_failure(incident)},
        {"Native stack", build_native_stack_lines(arena, json_get_path(stacks, "native_stack")), BLOCK_LISTING,
         !incident_is_failure(incident)},
        {"Registers", build_register_lines(arena, json_get_path(failure, "registers")), BLOCK_LISTING, true},
        {"Disassembly at the fault", describe_items(arena, json_get_path(failure, "fault_code"), describe_instruction),
         BLOCK_LISTING, true},
        {"Disassembly at the compiled call site",
         describe_items(arena, json_get_path(failure, "call_site_code"), describe_instruction), BLOCK_LISTING, true},
        {"Last trace events", describe_items(arena, json_get_path(failure, "last_events"), describe_event),
         BLOCK_LISTING, true},
        {"Diagnostics", describe_items(arena, json_get_path(incident, "diagnostics"), describe_diagnostic), BLOCK_ITEMS,
         false},
        {"Process", build_process_lines(arena, incident), BLOCK_LISTING, true},
        {"JVM options", describe_items(arena, json_get_path(incident, "vm.options"), describe_option), BLOCK_LISTING,
         true},
    };
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        add_block(arena, &blocks, rest[i]);
    return blocks;
}
