#include "signatures/rules/rule.h"

#include "signatures/rules/template.h"
#include "util/text.h"

/* By default a user's rule outranks every built-in signature. */
static constexpr int DEFAULT_SPECIFICITY = 1000;

struct j9t_signature get_rule_signature(const json_t *rule)
{
    const json_t *specificity = json_object_get(rule, "specificity");
    return (struct j9t_signature){
        .id = json_get_string(rule, "id"),
        .title = json_get_string(rule, "title"),
        .explanation = json_get_string(rule, "explanation"),
        .url = json_get_string(rule, "url") ?: json_get_string(rule, "upstream.url"),
        .specificity = specificity ? (int)json_integer_value(specificity) : DEFAULT_SPECIFICITY,
        .implies = json_get_string(rule, "implies"),
    };
}

/* nullptr if the line's condition fails, or it needs a value that is not known. */
static const char *expand_line(struct evaluation *evaluation, const json_t *line)
{
    if (json_is_string(line))
        return expand_template(json_string_value(line), evaluation);
    const size_t capture_count = evaluation->captures.count;
    const bool applies = evaluate_condition(evaluation, json_object_get(line, "when"));
    const char *text = applies ? expand_template(json_get_string(line, "text"), evaluation) : nullptr;
    evaluation->captures.count = capture_count;
    return text;
}

static j9t_texts expand_lines(struct evaluation *evaluation, const json_t *lines, size_t max_count, struct arena *arena)
{
    j9t_texts texts = {0};
    const size_t count = json_is_array(lines) ? json_array_size(lines) : lines != nullptr;
    for (size_t i = 0; i < count && texts.count < max_count; i++) {
        const char *text = expand_line(evaluation, json_is_array(lines) ? json_array_get(lines, i) : lines);
        if (text)
            PUSH(arena, texts, arena_strdup(arena, text));
    }
    return texts;
}

static const char *expand_first_line(struct evaluation *evaluation, const json_t *rule, const char *key,
                                     struct arena *arena)
{
    const j9t_texts texts = expand_lines(evaluation, json_object_get(rule, key), 1, arena);
    return texts.count ? texts.items[0] : nullptr;
}

static struct j9t_upstream build_upstream(const json_t *rule, struct j9t_context *context, struct arena *arena)
{
    const char *fixed_in = arena_strdup(arena, json_get_string(rule, "upstream.fixed_in"));
    return (struct j9t_upstream){arena_strdup(arena, json_get_string(rule, "upstream.url")), fixed_in,
                                 fixed_in ? context->host->is_older_than(context, fixed_in, 0) : J9T_YES};
}

static struct j9t_finding build_finding(const json_t *rule, struct evaluation *evaluation,
                                        struct signature_context *state)
{
    struct arena *arena = state->arena;
    const char *confidence = expand_first_line(evaluation, rule, "confidence", arena);
    struct j9t_finding finding = {
        .role = string_equals(expand_first_line(evaluation, rule, "role", arena), "observation") ? J9T_OBSERVATION
                                                                                                 : J9T_CAUSE,
        .confidence = string_equals(confidence, "certain")    ? J9T_CERTAIN
                      : string_equals(confidence, "possible") ? J9T_POSSIBLE
                                                              : J9T_LIKELY,
        .upstream = build_upstream(rule, &state->context, arena),
    };
    finding.summary =
        expand_first_line(evaluation, rule, "summary", arena) ?: arena_strdup(arena, json_get_string(rule, "title"));
    finding.culprit = expand_first_line(evaluation, rule, "culprit", arena);
    finding.evidence = expand_lines(evaluation, json_object_get(rule, "evidence"), SIZE_MAX, arena);
    finding.advice = expand_lines(evaluation, json_object_get(rule, "advice"), SIZE_MAX, arena);
    return finding;
}

const char *evaluate_rule(const json_t *rule, struct signature_context *state, struct regex_matcher *matcher,
                          struct arena *scratch)
{
    struct j9t_context *context = &state->context;
    struct evaluation evaluation = {.incident = context->incident, .arena = scratch, .matcher = matcher};
    matcher->failed_pattern = nullptr;
    if (evaluate_condition(&evaluation, json_object_get(rule, "when"))) {
        state->finding = build_finding(rule, &evaluation, state);
        const char *kind = json_get_string(rule, "heap_evidence");
        if (kind)
            context->host->request_heap_evidence(context, string_equals(kind, "corruption") ? J9T_HEAP_CORRUPTION
                                                                                            : J9T_HEAP_LEAK_SUSPECTS);
    }
    if (matcher->failed_pattern)
        state->finding = (struct j9t_finding){};
    return matcher->failed_pattern;
}
