#include "known_issues/search_link.h"

#include "known_issues/generic_evidence.h"
#include "known_issues/words.h"
#include "model/frame_roles.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

constexpr size_t MAX_TERM_LENGTH = 80;

static void print_term(FILE *out, const char *term)
{
    fputs(term ? "+%22" : "", out);
    for (size_t i = 0; term && term[i] && i < MAX_TERM_LENGTH; i++)
        fprintf(out, isalnum((uint8_t)term[i]) || term[i] == '.' ? "%c" : "%%%02X", (uint8_t)term[i]);
    fputs(term ? "%22" : "", out);
}

static const char *find_identifier(struct arena *arena, const char *condition)
{
    const struct word word = condition ? find_longest_word(condition, condition + strlen(condition)) : (struct word){};
    return word.length > strlen("false") ? arena_strndup(arena, word.start, word.length) : nullptr;
}

/* The innermost function of the JDK that is particular to some bugs. */
static const char *find_jdk_function(struct normalizer *normalizer, const struct j9t_failure *failure)
{
    FOR_EACH(frame, failure->native_stack) {
        if (frame->owner != J9T_OWNER_JDK || !frame->symbol || frame->trust == J9T_TRUST_SCAN)
            continue;
        const char *name = normalize_function(normalizer, frame->symbol);
        if (name && !is_generic_function(normalizer, name))
            return name;
    }
    return nullptr;
}

const char *create_search_link(struct normalizer *normalizer, const struct j9t_incident *incident,
                               const struct issue_site *site)
{
    struct arena *arena = normalizer->arena;
    const struct j9t_failure *failure = &incident->failure;
    const char *method = site->compiling ?: site->java_frames.count ? site->java_frames.items[0] : nullptr;
    SCOPED(memory_stream_deinit) struct memory_stream link;
    memory_stream_init(&link);
    fputs("https://github.com/eclipse-openj9/openj9/issues?q=is%3Aissue", link.stream);
    const char *function = find_jdk_function(normalizer, failure);
    if (site->assertion.file) {
        print_term(link.stream, site->assertion.file);
        print_term(link.stream, find_identifier(arena, site->assertion.condition) ?: function);
    } else if (function) {
        print_term(link.stream, function);
    } else {
        const char *module = failure->module_owner == J9T_OWNER_JDK ? site->module : nullptr;
        if (site->vm_state.value)
            print_term(link.stream, arena_printf(arena, "vmState=0x%08" PRIx64, site->vm_state.value));
        print_term(link.stream, is_jdk_class(method) ? method : module);
    }
    if (!strchr(memory_stream_get_text(&link), '+'))
        print_term(link.stream, failure->kind == J9T_FAILURE_SIGNAL ? "Unhandled exception" : failure->event);
    const char *text = memory_stream_get_text(&link);
    return strchr(text, '+') ? arena_strdup(arena, text) : nullptr;
}
