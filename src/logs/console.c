#include "logs/console.h"

#include "logs/message_filter.h"
#include "util/text.h"

#include <string.h>

constexpr size_t MAX_MESSAGE_COUNT = 32;

void console_deinit(struct console *console)
{
    event_tracker_deinit(&console->tracker);
    arena_deinit(&console->scratch);
    arena_deinit(&console->fragment.arena);
}

void add_message(struct console *console, struct failure_event *event, const char *text)
{
    char *message = arena_strdup(&console->scratch, text);
    for (char *tab = strchr(message, '\t'); tab; tab = strchr(tab, '\t'))
        *tab = ' ';
    j9t_texts *messages = &get_failure(event)->messages;
    FOR_EACH(earlier, *messages)
        if (string_equals(*earlier, message))
            return;
    if (messages->count < MAX_MESSAGE_COUNT)
        PUSH(console->arena, *messages, arena_strdup(console->arena, message));
}

void add_pending_message(struct console *console, const char *text, uint64_t line_limit, bool is_abort_message)
{
    struct pending_message *message =
        &console->pending_messages[console->pending_message_count++ % MAX_PENDING_MESSAGE_COUNT];
    snprintf(message->text, sizeof message->text, "%s", text);
    message->line = console->tracker.line;
    message->last_line = console->tracker.line + line_limit;
    message->is_abort_message = is_abort_message;
    message->names_java = is_abort_message && regex_match(console->matcher, "\\*\\*\\*.*[ `/]java[ ':]", console->line);
}

const struct pending_message *get_last_pending_message(const struct console *console, uint64_t line_limit)
{
    if (!console->pending_message_count)
        return nullptr;
    const struct pending_message *message =
        &console->pending_messages[(console->pending_message_count - 1) % MAX_PENDING_MESSAGE_COUNT];
    return console->tracker.line - message->line <= line_limit ? message : nullptr;
}

void move_pending_messages(struct console *console, struct failure_event *event)
{
    const size_t count = console->pending_message_count;
    for (size_t i = count - min_u64(count, MAX_PENDING_MESSAGE_COUNT); i < count; i++) {
        const struct pending_message *message = &console->pending_messages[i % MAX_PENDING_MESSAGE_COUNT];
        if (message->last_line < console->tracker.line)
            continue;
        if (!message->is_abort_message)
            add_message(console, event, message->text);
        else if (get_failure(event)->kind == J9T_FAILURE_ABORT)
            get_failure(event)->abort_message = arena_strdup(console->arena, message->text);
    }
    console->pending_message_count = 0;
}

struct failure_event *start_failure(struct console *console, enum j9t_failure_kind kind)
{
    struct failure_event *event = kind == J9T_FAILURE_NONE ? nullptr : find_event(&console->tracker, has_only_messages);
    if (!event)
        event = start_event(&console->tracker, console->add_record(console));
    get_failure(event)->kind = kind;
    move_pending_messages(console, event);
    return event;
}

struct failure_event *start_undetermined_failure(struct console *console)
{
    struct failure_event *event = start_failure(console, J9T_FAILURE_NONE);
    event->implied_kind = J9T_FAILURE_UNDETERMINED;
    return event;
}

const char *filter_console_message(struct console *console, const char *text)
{
    return console->include_sensitive ? text : filter_message(console->matcher, &console->scratch, text);
}
