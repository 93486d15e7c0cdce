#include "known_issues/match.h"

#include "known_issues/applicability.h"
#include "known_issues/comparison.h"
#include "known_issues/search_link.h"
#include "util/text.h"

#include <string.h>

constexpr size_t MAX_RESULT_COUNT = 5;
constexpr size_t MAX_LATER_ASSERTION_COUNT = 2;
constexpr double LATER_ASSERTION_FACTOR = 0.5;
/* A candidate needs this much from its site, and this much with its release, age and platform. */
constexpr double MIN_SITE_SCORE = 0.5;
constexpr double MIN_SCORE = 1.75;
/* The age of a bug with this much evidence lowers its rank, but does not hide it. */
constexpr double STRONG_SITE_SCORE = 3;
constexpr double MIN_SHARE_OF_BEST_SCORE = 0.3;
constexpr double SIGNATURE_SCORE = 8;

struct candidate {
    const struct issue_entry *entry;
    const char *index_path;
    struct site_comparison site;
    struct applicability applicability;
    bool has_same_site; /* among all of its sites */
    double score;
    struct j9t_known_issue result;
};
typedef LIST(struct candidate) candidate_list;

/* The failure itself, then the assertions that followed it. */
static site_list list_failure_sites(struct normalizer *normalizer, const struct j9t_incident *incident)
{
    site_list sites = {};
    PUSH(normalizer->arena, sites, create_failure_site(normalizer, incident));
    FOR_EACH(assertion, incident->failure.later_assertions)
        if (sites.count <= MAX_LATER_ASSERTION_COUNT)
            PUSH(normalizer->arena, sites, (struct issue_site){.assertion = *assertion});
    return sites;
}

static void append_texts(struct arena *arena, j9t_texts *list, j9t_texts more)
{
    FOR_EACH(text, more)
        PUSH(arena, *list, *text);
}

static void compare_entry(const struct comparison_context *context, site_list sites, struct candidate *candidate)
{
    struct site_comparison *best = &candidate->site;
    struct site_comparison best_later = {};
    FOR_EACH(known, candidate->entry->sites) {
        const struct site_comparison comparison = compare_sites(context, &sites.items[0], known);
        candidate->has_same_site |= comparison.is_same_site;
        if (comparison.is_particular != best->is_particular ? comparison.is_particular : comparison.score > best->score)
            *best = comparison;
        for (size_t i = 1; i < sites.count && !comparison.is_same_site; i++) {
            const struct site_comparison later = compare_sites(context, &sites.items[i], known);
            best_later = later.is_same_site && later.score > best_later.score ? later : best_later;
        }
    }
    struct arena *arena = context->normalizer->arena;
    best->score += LATER_ASSERTION_FACTOR * best_later.score;
    if (best_later.evidence.count)
        PUSH(arena, best->evidence, arena_printf(arena, "after the failure, %s", best_later.evidence.items[0]));
}

/* Two trackers may each have an issue for one bug, but two issues of one tracker are two bugs until they are linked. */
static bool is_same_tracker(const struct candidate *a, const struct candidate *b)
{
    const size_t prefix_length = (size_t)(get_base_name(a->entry->url) - a->entry->url);
    return a->index_path == b->index_path || strncmp(a->entry->url, b->entry->url, prefix_length) == 0;
}

static bool is_site_shared(const struct candidate *candidate, candidate_list all)
{
    FOR_EACH(other, all)
        if (other->has_same_site && is_same_tracker(candidate, other) && !is_same_bug(candidate->entry, other->entry))
            return true;
    return false;
}

static const char *get_status(const struct issue_entry *entry)
{
    if (entry->fix.commits.count || entry->fix.releases.count)
        return "fixed";
    return string_equals(entry->resolution, "not-a-bug") ? entry->resolution : entry->state;
}

static void classify_candidate(struct candidate *candidate, candidate_list all, const struct j9t_failure *failure,
                               struct arena *arena)
{
    const struct issue_entry *entry = candidate->entry;
    const struct applicability *applicability = &candidate->applicability;
    const bool is_shared = candidate->site.is_same_site && is_site_shared(candidate, all);
    const bool is_identified = candidate->site.is_particular && !is_shared && applicability->is_plausible &&
                               (applicability->is_dated || applicability->applies || !candidate->site.needs_date) &&
                               (failure->kind != J9T_FAILURE_SIGNAL || failure->module_owner != J9T_OWNER_THIRD_PARTY);
    struct j9t_known_issue *result = &candidate->result;
    *result = (struct j9t_known_issue){
        .url = entry->url,
        .description = entry->description,
        .match = is_identified && applicability->applies != J9T_NO ? J9T_MATCH_EXACT : J9T_MATCH_SIMILAR,
        .status = get_status(entry),
        .fixed_in = applicability->fixed_in,
        .applies = applicability->applies,
        .is_possible_regression = is_identified && applicability->applies == J9T_NO,
        .workaround = entry->workaround,
        .evidence = candidate->site.evidence,
    };
    if (applicability->applies == J9T_NO)
        PUSH(arena, result->differences, "this JVM has the fix");
    append_texts(arena, &result->differences, candidate->site.differences);
    append_texts(arena, &result->evidence, applicability->evidence);
    append_texts(arena, &result->differences, applicability->differences);
    if (is_shared)
        PUSH(arena, result->differences, "other issues fail at the same site");
    else if (candidate->site.is_same_site && !candidate->site.is_particular && !result->differences.count)
        PUSH(arena, result->differences, "the evidence in common is not particular to one bug");
}

/* A signature for one bug has seen more than the index holds, so its judgement of that bug replaces the index's. */
static void apply_finding(struct candidate *candidate, const struct j9t_finding *finding, struct arena *arena)
{
    struct j9t_known_issue *result = &candidate->result;
    const bool is_excluded = finding->upstream.applies == J9T_NO;
    const bool is_confirmed =
        finding->role == J9T_CAUSE && finding->confidence != J9T_POSSIBLE && finding->upstream.applies == J9T_YES;
    result->match =
        !is_excluded && (is_confirmed || result->match == J9T_MATCH_EXACT) ? J9T_MATCH_EXACT : J9T_MATCH_SIMILAR;
    result->fixed_in = finding->upstream.fixed_in ?: result->fixed_in;
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): both operands are enumerators. */
    result->applies = finding->upstream.applies == J9T_UNKNOWN ? result->applies : finding->upstream.applies;
    result->is_possible_regression &= is_excluded;
    result->differences = is_confirmed ? (j9t_texts){} : result->differences;
    if (is_excluded && candidate->applicability.applies != J9T_NO) {
        result->differences = (j9t_texts){};
        PUSH(arena, result->differences, "the signature rules it out for this JVM");
    }
    PUSH(arena, result->evidence, arena_printf(arena, "the signature %s matches", finding->id));
    candidate->site.score += SIGNATURE_SCORE;
    candidate->score += SIGNATURE_SCORE;
}

static void apply_findings(candidate_list *candidates, const struct j9t_incident *incident, struct arena *arena)
{
    FOR_EACH(finding, incident->findings) {
        const char *url = finding->upstream.url;
        bool is_indexed = false;
        FOR_EACH(candidate, *candidates) {
            if (string_equals(candidate->result.url, url)) {
                apply_finding(candidate, finding, arena);
                is_indexed = true;
            }
        }
        if (url && !is_indexed)
            apply_finding(PUSH(arena, *candidates, (struct candidate){.result.url = url}), finding, arena);
    }
}

static int compare_ranks(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->result.match != b->result.match)
        return a->result.match == J9T_MATCH_EXACT ? -1 : 1;
    return (a->score < b->score) - (a->score > b->score) ?: strverscmp(b->result.url, a->result.url);
}

/* An issue may be in several files. Only its best match is listed. */
static void add_result(struct j9t_incident *incident, const struct j9t_known_issue *result, struct arena *arena)
{
    FOR_EACH(listed, incident->known_issues)
        if (string_equals(listed->url, result->url))
            return;
    if (incident->known_issues.count < MAX_RESULT_COUNT)
        PUSH(arena, incident->known_issues, *result);
}

void match_known_issues(const struct issue_index *index, struct j9t_incident *incident, local_seconds failure_time,
                        struct arena *arena)
{
    struct normalizer normalizer = {.arena = arena};
    const site_list sites = list_failure_sites(&normalizer, incident);
    j9t_texts urls = {};
    FOR_EACH(finding, incident->findings)
        PUSH(arena, urls, finding->upstream.url);
    SCOPED(lookup_result_deinit) struct lookup_result lookup = look_up_entries(index, sites, urls, arena);

    candidate_list candidates = {};
    FOR_EACH(selected, lookup.entries) {
        struct candidate candidate = {.entry = &selected->entry, .index_path = selected->index_path};
        compare_entry(&(struct comparison_context){&normalizer, &lookup}, sites, &candidate);
        candidate.applicability = assess_applicability(candidate.entry, incident, failure_time, arena);
        candidate.score = candidate.site.score + candidate.applicability.score;
        PUSH(arena, candidates, candidate);
    }
    FOR_EACH(candidate, candidates)
        classify_candidate(candidate, candidates, &incident->failure, arena);
    apply_findings(&candidates, incident, arena);
    SORT(candidates, compare_ranks);
    FOR_EACH(candidate, candidates) {
        const bool is_close = candidate->site.score >= STRONG_SITE_SCORE ||
                              (candidate->site.score >= MIN_SITE_SCORE && candidate->score >= MIN_SCORE);
        if (candidate->result.match == J9T_MATCH_EXACT ||
            (is_close && candidate->score >= MIN_SHARE_OF_BEST_SCORE * candidates.items[0].score))
            add_result(incident, &candidate->result, arena);
    }
    if (has_crash_site(&incident->failure))
        incident->known_issue_search = (struct j9t_known_issue_search){
            .index_date = index->date, .url = create_search_link(&normalizer, incident, &sites.items[0])};
    regex_matcher_deinit(&normalizer.matcher);
}
