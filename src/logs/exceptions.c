#include "logs/exceptions.h"

#include "logs/frames.h"
#include "model/oom_message.h"
#include "util/text.h"

/* How the JVM introduces an uncaught exception in each of its languages. Group 1 is the thread's name. */
#define UNCAUGHT_PATTERN                                                                                              \
    "(?|(?:Exception in thread|Ausnahme\\w* i[mn] Thread|Eccezione nel thread|Excepció al fil|Excepción en[ a-z]+|"   \
    "Exception dans (?:le thread|l'unité d'exécution)|Exceção no \\w+|Izjem[\\w ]+ v niti|Kivétel a\\S*|"             \
    "Výjimka ve? \\S+|nimk[ae] vo vlákne|durum -|Wyjątek w wątku|в потоке|в нити|スレッド|執行緒|線程|线程|스레드) ?" \
    "(?:\"|“|„|» ?)((?:(?!Exception in thread ).){0,200}?)(?:\"|”| ?«)(?: ?(?:szálban|[\\x80-\\xff]+))*"              \
    "|\"([^\"]{0,200})\" (?:iş parçacığında|스레드)[^\"]{1,40}?) ?"

#define OS_STACK_OVERFLOW_PATTERN                                                                                    \
    "(?:operating system stack overflow|Stacküberlauf des Betriebssystems|desbordament de pila de sistema operatiu|" \
    "desbordamiento de pila del sistema operativo|dépassement de [^:]{9,20} pile du système|"                        \
    "estouro de pilha do sistema operacional|işletim sistemi yığın taşması|operációs rendszer veremtúlcsordulás|"    \
    "overflow dello stack del sistema operativo|pretečenie zásobníka operačného|przepełnienie stosu systemu|"        \
    "přetečení zásobníku operačního|zgornja prekoračitev sklada|переполнение стека операционной|"                    \
    "オペレーティング・システムのスタック|作業系統堆疊溢位|操作系统堆栈溢出|운영 체제 스택 오버플로우)"

static bool parse_stack_frame(struct console *console, struct failure_event *event)
{
    if (!read_java_frame(console->matcher, console->arena, console->line, J9T_MODE_UNKNOWN,
                         &get_failure(event)->java_stack))
        return false;
    event->last_line = console->tracker.line;
    console->continuation = (struct continuation){event, parse_stack_frame};
    return true;
}

/* For an error that counts only if a stack trace follows. */
static bool parse_required_frame(struct console *console, struct failure_event *event)
{
    event->is_discarded = !parse_stack_frame(console, event);
    return !event->is_discarded;
}

void expect_stack_trace(struct console *console, struct failure_event *event)
{
    if (!get_failure(event)->java_stack.count)
        console->continuation = (struct continuation){event, parse_stack_frame};
}

static struct failure_event *start_exception(struct console *console, enum j9t_failure_kind kind,
                                             const char *class_name)
{
    struct failure_event *event = start_failure(console, kind);
    event->is_finished = true;
    get_failure(event)->exception = class_name;
    return event;
}

/* Returns the latest OutOfMemoryError that may have the same cause. */
static struct failure_event *find_oom(struct console *console, enum oom_kind kind)
{
    struct failure_event *event;
    for (size_t age = 0; (event = get_recent_event(&console->tracker, age)); age++) {
        const struct j9t_failure *failure = get_failure(event);
        if (failure->kind == J9T_FAILURE_OOM && !event->is_discarded && may_own_line(event, &console->tracker) &&
            (kind == OOM_UNKNOWN || !failure->oom_message || get_oom_kind(failure->oom_message) == kind))
            return event;
    }
    return nullptr;
}

/* The JVM dumps only for its first few of these, and an application may print each one many times. */
static void parse_oom(struct console *console)
{
    const bool is_uncaught = regex_is_group_set(console->matcher, 1);
    const char *text = regex_get_group_end(console->matcher, 0);
    const char *message = parse_oom_message(&console->scratch, text);
    if (!message && !is_uncaught && *text)
        return;
    struct failure_event *event = find_oom(console, get_oom_kind(message));
    if (event && !message)
        return;
    event = event ?: start_exception(console, J9T_FAILURE_OOM, "java/lang/OutOfMemoryError");
    if (!get_failure(event)->oom_message)
        get_failure(event)->oom_message = arena_strdup(console->arena, message);
    expect_stack_trace(console, event);
    if (!message && !is_uncaught) {
        event->is_discarded = true;
        console->continuation.parse = parse_required_frame;
    }
}

static bool is_os_stack_overflow(const struct failure_event *event, const struct event_tracker *)
{
    const struct j9t_failure *failure = get_failure(event);
    return failure->kind == J9T_FAILURE_EXCEPTION && !event->needs_failed_build && !event->event_line;
}

/* The JVM survives it, and may print it many times. */
static void parse_os_stack_overflow(struct console *console)
{
    if (find_event(&console->tracker, is_os_stack_overflow))
        return;
    struct failure_event *event = start_exception(console, J9T_FAILURE_EXCEPTION, "java/lang/StackOverflowError");
    add_message(console, event, "java.lang.StackOverflowError: operating system stack overflow");
    expect_stack_trace(console, event);
}

static bool is_dumped_stack_overflow(const struct failure_event *event, const struct event_tracker *tracker)
{
    const struct j9t_failure *failure = get_failure(event);
    return failure->kind == J9T_FAILURE_EXCEPTION && failure->event && !failure->java_stack.count &&
           is_within(event, tracker, NEARBY_LINES);
}

static void parse_uncaught_stack_overflow(struct console *console)
{
    struct failure_event *event = find_event(&console->tracker, is_dumped_stack_overflow);
    if (event) {
        expect_stack_trace(console, event);
    } else {
        event = start_exception(console, J9T_FAILURE_EXCEPTION, "java/lang/StackOverflowError");
        event->needs_failed_build = true;
        console->continuation = (struct continuation){event, parse_required_frame};
    }
    get_failure(event)->thread.name = regex_copy_group(console->matcher, 1, console->arena);
}

const struct line_kind exception_line_kinds[] = {
    {KEYS(".OutOfMemoryError", "/OutOfMemoryError", "OutOfDirectMemoryError"),
     .pattern =
         "(?:" UNCAUGHT_PATTERN ")?(?:java[./]lang[./]OutOfMemoryError|io\\.netty[\\w.]+\\.OutOfDirectMemoryError)"
         "(?:: |\"+ \"+|$)",
     .parse = parse_oom},
    {KEYS("StackOverflowError"), .pattern = "java[./]lang[./]StackOverflowError: " OS_STACK_OVERFLOW_PATTERN,
     .parse = parse_os_stack_overflow},
    {KEYS("StackOverflowError"), .pattern = UNCAUGHT_PATTERN "java[./]lang[./]StackOverflowError(?!\\w)",
     .parse = parse_uncaught_stack_overflow},
    {},
};
