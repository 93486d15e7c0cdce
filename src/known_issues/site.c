#include "known_issues/site.h"

#include "known_issues/words.h"
#include "util/demangle.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

constexpr size_t MAX_JAVA_FRAME_COUNT = 4;
constexpr size_t MAX_OFFSET_COUNT = 6;
constexpr size_t MAX_MESSAGE_COUNT = 4;
constexpr size_t MAX_NAME_LENGTH = 512;

static const char *replace_all(struct normalizer *normalizer, const char *pattern, const char *text,
                               const char *replacement)
{
    if (text && strnlen(text, MAX_NAME_LENGTH) == MAX_NAME_LENGTH)
        text = arena_strndup(normalizer->arena, text, MAX_NAME_LENGTH);
    return regex_replace_all(&normalizer->matcher, pattern, text, replacement, normalizer->arena);
}

/* XL C++, on AIX, writes TR::Node::copy(...) as copy__Q2_2TR4NodeF..., and Node::copy(...) as copy__4NodeF.... */
static const char *demangle_xl_symbol(struct normalizer *normalizer, const char *symbol)
{
    if (!regex_match(&normalizer->matcher, "^(\\w+?)__(?:Q\\d_)?(?=[1-9]|F)", symbol))
        return symbol;
    const char *scope = "";
    const char *cursor = regex_get_group_end(&normalizer->matcher, 0);
    while (isdigit((uint8_t)*cursor)) {
        char *name;
        const size_t length = strnlen(cursor, strtoul(cursor, &name, 10));
        if (strnlen(name, length) < length)
            return symbol;
        scope = arena_printf(normalizer->arena, "%s%.*s::", scope, (int)length, name);
        cursor = name + length;
    }
    return arena_printf(normalizer->arena, "%s%s", scope, regex_copy_group(&normalizer->matcher, 1, normalizer->arena));
}

const char *normalize_function(struct normalizer *normalizer, const char *symbol)
{
    static const char noise[] =
        "\\(anonymous namespace\\)::|(<(?:[^<>]++|(?1))*>)|\\(.*|^(?:void|bool|int|(?:non-)?virtual thunk to) "
        /* Clones that compilers make, and entry points on AIX. */
        "|\\.(?:cold|part|isra|constprop|localalias).*|^(?:IPRA\\.\\$|\\.)"
        /* The interpreter and its helpers are compiled once for each size of reference. */
        "|(?:Interpreter|Loop|Helpers|API)\\K(?:Compressed|Full)\\b";
    static const char ignored[] =
        "^(?:$|_[_d]|[a-z]*(?:raise|abort|signal|longjmp|clone3?)$|(?:mem|str)[a-z]{3,4}$|_int_|malloc|c?free$"
        "|_?pthread_|start_thread|thread_wrapper|(?:TR::)?(?:\\w+::)?(?:protected_?)?[cC]ompilationThreadProc"
        "|(?:omr|j9)sig_|(?:main|master)SynchSignalHandler|structuredSignalHandler|jitSignalHandler"
        "|TR(?:_LinuxCallStackIterator|_CallStackIterator|_Debug)::printStack"
        "|TR::(?:trap|(?:va_)?(?:fatal_)?assertion)|traceV?$|javaTrace|doTracePoint|raiseAssertion|omrTrace)";
    const char *name = replace_all(normalizer, noise, demangle_symbol(normalizer->arena, symbol), "");
    name = demangle_xl_symbol(normalizer, name);
    return regex_match(&normalizer->matcher, ignored, name) ? nullptr : name;
}

static const char *normalize_method(struct normalizer *normalizer, const char *method)
{
    static const char noise[] =
        "\\$\\$Lambda\\K[^.]+|/(?:0x)?[[:xdigit:]]{8,}(?=\\.)|(?:\\$Proxy|Accessor|lambda\\$\\w+\\$)\\K\\d+|\\(.*";
    return replace_all(normalizer, noise, method, "");
}

/* Windows names a library without ".dll" in a backtrace. */
static const char *normalize_module(struct normalizer *normalizer, const char *module)
{
    return replace_all(normalizer, "(?i)\\.dll(?=\\+|$)", module, "");
}

/* Returns nullptr for the progress of dumps and the details of a stack slot, which are the same for every bug. */
static const char *normalize_message(struct normalizer *normalizer, const char *message)
{
    const char *text =
        replace_all(normalizer, "^(?:\\*\\*\\* |[[:xdigit:]x]{8,18}:\\s+)| in thread \\K.*", message, "");
    const bool is_ignored = regex_match(&normalizer->matcher, "^(?:JVMDUMP0|[\\w -]{1,12}=)", text);
    return is_ignored || !find_word(text, text + strlen(text)).length ? nullptr : text;
}

typedef const char *text_normalizer(struct normalizer *normalizer, const char *text);

static j9t_texts normalize_list(struct normalizer *normalizer, j9t_texts list, text_normalizer *normalize,
                                size_t max_count)
{
    j9t_texts result = {};
    for (size_t i = 0; i < list.count && result.count < max_count; i++) {
        const char *text = normalize(normalizer, list.items[i]);
        /* The depth of a recursion varies from crash to crash. */
        const bool is_repeat = result.count && string_equals(result.items[result.count - 1], text);
        if (text && !is_repeat)
            PUSH(normalizer->arena, result, text);
    }
    return result;
}

void normalize_site(struct normalizer *normalizer, struct issue_site *site)
{
    site->assertion.file = get_base_name(site->assertion.file);
    site->module = normalize_module(normalizer, site->module);
    site->compiling = normalize_method(normalizer, site->compiling);
    site->messages = normalize_list(normalizer, site->messages, normalize_message, MAX_MESSAGE_COUNT);
    site->java_frames = normalize_list(normalizer, site->java_frames, normalize_method, MAX_JAVA_FRAME_COUNT);
    site->offsets = normalize_list(normalizer, site->offsets, normalize_module, MAX_OFFSET_COUNT);
    site->frames = normalize_list(normalizer, site->frames, normalize_function, MAX_SITE_FRAME_COUNT);
    if (site->frames.count && string_equals(site->frames.items[site->frames.count - 1], UNNAMED_FRAME))
        site->frames.count--;
}

static void add_string(struct arena *arena, j9t_texts *list, const char *text)
{
    if (text)
        PUSH(arena, *list, text);
}

static const char *format_offset(struct arena *arena, const char *module, struct j9t_number offset)
{
    return module && offset.known ? arena_printf(arena, "%s+0x%" PRIx64, module, offset.value) : nullptr;
}

static void add_native_frames(struct normalizer *normalizer, const struct j9t_failure *failure, struct issue_site *site)
{
    struct arena *arena = normalizer->arena;
    FOR_EACH(frame, failure->native_stack) {
        /* A frame that a stack scan found may be stale. */
        if (frame->trust == J9T_TRUST_SCAN || site->frames.count == 2 * MAX_SITE_FRAME_COUNT)
            break;
        if (frame->owner == J9T_OWNER_SYSTEM || (frame->symbol && !normalize_function(normalizer, frame->symbol)))
            continue;
        add_string(arena, &site->frames, frame->symbol ?: UNNAMED_FRAME);
        add_string(arena, &site->offsets, format_offset(arena, frame->module, frame->module_offset));
    }
    if (!failure->native_stack.count && failure->module_owner != J9T_OWNER_SYSTEM)
        add_string(arena, &site->offsets, format_offset(arena, failure->module, failure->module_offset));
}

static void add_java_frames(struct arena *arena, const struct j9t_failure *failure, struct issue_site *site)
{
    if (!string_equals(failure->compiled_method, "unknown"))
        add_string(arena, &site->java_frames, failure->compiled_method);
    FOR_EACH(frame, failure->java_stack)
        if (frame->class_name && frame->method && site->java_frames.count <= MAX_JAVA_FRAME_COUNT)
            add_string(arena, &site->java_frames, arena_printf(arena, "%s.%s", frame->class_name, frame->method));
}

const char *format_platform(struct arena *arena, const struct j9t_vm *vm)
{
    return vm->os && vm->arch ? arena_printf(arena, "%s %s", vm->os, vm->arch) : vm->os ?: vm->arch;
}

bool has_crash_site(const struct j9t_failure *failure)
{
    const enum j9t_failure_kind kind = failure->kind;
    return kind == J9T_FAILURE_SIGNAL || kind == J9T_FAILURE_ASSERTION || kind == J9T_FAILURE_JIT_ASSERTION ||
           kind == J9T_FAILURE_ABORT || (kind == J9T_FAILURE_UNDETERMINED && failure->native_stack.count);
}

struct issue_site create_failure_site(struct normalizer *normalizer, const struct j9t_incident *incident)
{
    struct arena *arena = normalizer->arena;
    const struct j9t_failure *failure = &incident->failure;
    const struct j9t_vm *vm = &incident->vm;
    struct issue_site site = {};
    add_string(arena, &site.messages, failure->assertion.message);
    add_string(arena, &site.messages, failure->abort_message);
    FOR_EACH(message, failure->messages)
        add_string(arena, &site.messages, *message);
    if (has_crash_site(failure)) {
        site.assertion = failure->assertion;
        site.vm_state = failure->vm_state;
        site.compiling = failure->compiling;
        site.build = (struct site_build){vm->release, format_platform(arena, vm), vm->build_date, vm->java_version};
        add_native_frames(normalizer, failure, &site);
        add_java_frames(arena, failure, &site);
    }
    /* After an assertion, the signal is only how the JVM ends itself. */
    if (failure->kind == J9T_FAILURE_SIGNAL) {
        site.signal = failure->signal;
        site.fault_address = failure->fault_address;
        site.module = failure->module_owner == J9T_OWNER_SYSTEM ? nullptr : failure->module;
    }
    normalize_site(normalizer, &site);
    return site;
}

const char *normalize_condition(struct normalizer *normalizer, const char *condition)
{
    static const char noise[] = "false *&&|true *\\|\\||\\((?:[UI]DATA|u?intptr_t|void *\\*)\\)|[()\\s]";
    const char *text = replace_all(normalizer, noise, condition, " ");
    text = replace_all(normalizer, "\\b(?:NULL|__null|nullptr|false|FALSE|0L)\\b", text, "0");
    return replace_all(normalizer, "(?<!\\w) +| +(?!\\w)| \\K +", text, "");
}
