#include "extract/core_incident.h"
#include "signatures/advice.h"
#include "signatures/catalogue.h"
#include "signatures/heap_evidence.h"
#include "signatures/next_steps.h"
#include "signatures/rules/rule.h"
#include "util/text.h"

struct match {
    struct j9t_finding finding;
    const struct j9t_signature *signature;
    uint32_t heap_evidence_mask;
};
typedef LIST(struct match) match_list;

/* Sets `*evidence_mask_ret` to the heap evidence that any signature requested, whether it matched or not. */
static match_list run_signatures(const struct catalogue *catalogue, struct j9t_incident *incident, struct dump *dump,
                                 struct arena *arena, uint32_t *evidence_mask_ret)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    match_list matches = {0};
    FOR_EACH(entry, catalogue->entries) {
        struct signature_context state = create_signature_context(incident, dump, arena);
        const char *failed_pattern =
            entry->rule ? evaluate_rule(entry->rule, &state, catalogue->matcher, &scratch) : nullptr;
        if (!entry->rule)
            entry->signature.examine(&state.context);
        if (failed_pattern) {
            const char *message =
                arena_printf(arena, "Rule %s was skipped, because its pattern %s exceeded the match limit.",
                             entry->signature.id, failed_pattern);
            PUSH(arena, incident->diagnostics, (struct j9t_diagnostic){.code = "rule-match-limit", .message = message});
        }
        *evidence_mask_ret |= state.heap_evidence_mask;
        state.finding.id = entry->signature.id;
        if (!entry->source)
            state.finding.advice = filter_advice(state.finding.advice, &incident->vm, arena);
        if (state.finding.summary)
            PUSH(arena, matches, (struct match){state.finding, &entry->signature, state.heap_evidence_mask});
    }
    return matches;
}

static bool is_excluded_bug(const struct match *match)
{
    return match->finding.upstream.url && match->finding.upstream.applies == J9T_NO;
}

static bool is_applicable_bug(const struct match *match)
{
    return match->finding.upstream.url && match->finding.upstream.applies == J9T_YES;
}

static bool has_higher_rank(const struct match *match, const struct match *other)
{
    if (match->signature->specificity != other->signature->specificity)
        return match->signature->specificity > other->signature->specificity;
    if (is_applicable_bug(match) != is_applicable_bug(other))
        return is_applicable_bug(match);
    return match->finding.confidence > other->finding.confidence;
}

/* A bug that this JVM cannot have still describes the crash, so it competes unless a possible bug matches too. */
static struct match *select_cause(const match_list *matches)
{
    bool has_possible_bug = false;
    FOR_EACH(match, *matches)
        has_possible_bug |= match->finding.role == J9T_CAUSE && match->finding.upstream.url && !is_excluded_bug(match);
    struct match *cause = nullptr;
    FOR_EACH(match, *matches)
        if (match->finding.role == J9T_CAUSE && !(has_possible_bug && is_excluded_bug(match)) &&
            (!cause || has_higher_rank(match, cause)))
            cause = match;
    return cause;
}

/* Returns the cause, then the matches that add something to it. */
static match_list rank_matches(const match_list *matches, struct arena *arena)
{
    const struct match *cause = select_cause(matches);
    match_list ranked = {};
    if (cause)
        PUSH(arena, ranked, *cause);
    FOR_EACH(match, *matches) {
        const bool is_outranked = cause && match->finding.role == J9T_CAUSE;
        if (match == cause || (cause && match->signature->specificity == J9T_FALLBACK))
            continue;
        if (is_outranked && string_equals(cause->signature->implies, match->signature->id))
            ranked.items[0].heap_evidence_mask |= match->heap_evidence_mask;
        else if (!is_outranked || match->signature->specificity > J9T_BROAD)
            PUSH(arena, ranked, *match)->finding.role = J9T_OBSERVATION;
    }
    return ranked;
}

void evaluate_signatures(const struct catalogue *catalogue, struct j9t_incident *incident, struct dump *dump,
                         const struct mapped_file *piped_phd, struct arena *arena)
{
    const size_t diagnostic_count = incident->diagnostics.count;
    uint32_t evidence_mask = 0;
    match_list matches = run_signatures(catalogue, incident, dump, arena, &evidence_mask);
    /* A leak decides which signatures match, so they run again when it is known. */
    if (evidence_mask & 1U << J9T_HEAP_LEAK_SUSPECTS) {
        incident->diagnostics.count = diagnostic_count;
        analyze_heap_leak(dump, piped_phd, incident, arena);
        matches = run_signatures(catalogue, incident, dump, arena, &evidence_mask);
    }
    const match_list ranked = rank_matches(&matches, arena);
    /* Each kind of heap evidence goes to the first finding that requested it. */
    uint32_t completed_mask = 0;
    FOR_EACH(match, ranked) {
        struct j9t_finding *finding = PUSH(arena, incident->findings, match->finding);
        for (uint32_t mask = match->heap_evidence_mask & ~completed_mask; mask; mask &= mask - 1)
            add_heap_evidence(dump, incident, finding, (enum j9t_heap_evidence)__builtin_ctzg(mask), arena);
        completed_mask |= match->heap_evidence_mask;
    }
    const bool has_cause = ranked.count && ranked.items[0].finding.role == J9T_CAUSE;
    add_next_steps(incident, has_cause ? &ranked.items[0].finding : nullptr, arena);
    if (dump)
        incident_take_diagnostics(incident, dump);
}
