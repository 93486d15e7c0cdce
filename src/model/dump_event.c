#include "model/dump_event.h"

#include "model/oom_message.h"
#include "util/text.h"

#include <string.h>

struct dump_event {
    const char *name;
    enum j9t_failure_kind kind;
    bool has_exception; /* its detail is the exception's class */
};

/* Indexed by bit of J9RASdumpContext.eventFlags. */
static const struct dump_event events[] = {
    {.name = "vmstart"},
    {.name = "vmstop"},
    {.name = "load"},
    {.name = "unload"},
    {.name = "throw", .has_exception = true},
    {.name = "catch", .has_exception = true},
    {.name = "breakpoint"},
    {.name = "framepop"},
    {.name = "thrstart"},
    {.name = "blocked"},
    {.name = "thrstop"},
    {.name = "heapexpand"},
    {.name = "fullgc"},
    {.name = "gpf", .kind = J9T_FAILURE_SIGNAL},
    {.name = "user"},
    {.name = "uncaught", .has_exception = true},
    {.name = "slow"},
    {.name = "abort", .kind = J9T_FAILURE_ABORT},
    {.name = "systhrow", .has_exception = true},
    {.name = "traceassert", .kind = J9T_FAILURE_ASSERTION},
    {.name = "request"},
    {.name = "allocation"},
    {.name = "corruptcache"},
    {.name = "excessivegc"},
    {.name = "user2"},
    {.name = "criuCheckpoint"},
    {.name = "criuRestore"},
};

const char *get_dump_event_name(size_t index)
{
    return index < COUNT_OF(events) ? events[index].name : nullptr;
}

static const struct dump_event *find_event(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (string_equals(name, events[i].name))
            return &events[i];
    return nullptr;
}

bool is_dump_event_name(const char *name)
{
    return find_event(name) != nullptr;
}

bool is_exception_event(const char *name)
{
    return is_dump_event_name(name) && find_event(name)->has_exception;
}

enum j9t_failure_kind get_event_failure_kind(const char *event, const char *detail)
{
    const struct dump_event *known = find_event(event);
    if (!known || (string_equals(event, "systhrow") && (!detail || !*detail)))
        return J9T_FAILURE_UNDETERMINED;
    if (known->has_exception && starts_with(detail, "java/lang/OutOfMemoryError"))
        return J9T_FAILURE_OOM;
    if (string_equals(event, "uncaught") && starts_with(detail, "java/lang/StackOverflowError"))
        return J9T_FAILURE_EXCEPTION;
    return known->kind;
}

void apply_dump_event(struct j9t_failure *failure, struct arena *arena, const char *event, const char *detail,
                      const char *exception_message)
{
    const struct dump_event *known = find_event(event);
    if (known)
        failure->event = known->name;
    if (failure->kind == J9T_FAILURE_NONE || failure->kind == J9T_FAILURE_UNDETERMINED)
        failure->kind = get_event_failure_kind(event, detail);
    if (failure->kind == J9T_FAILURE_ABORT)
        failure->signal = "SIGABRT";
    if (known && known->has_exception && detail && *detail)
        failure->exception = arena_strndup(arena, detail, strcspn(detail, "# "));
    if (failure->kind == J9T_FAILURE_OOM && !failure->oom_message)
        failure->oom_message = parse_oom_message(arena, exception_message);
}
