/* Writes a console log from each site of the built-in index, and matches it. */
#include "known_issues/generic_evidence.h"
#include "known_issues/match.h"
#include "known_issues/query.h"
#include "logs/log_reader.h"
#include "model/derived_fields.h"
#include "support/suite.h"
#include "util/assets.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

constexpr size_t MIN_ENTRY_COUNT = 600;
constexpr size_t MIN_FIXED_COUNT = 150;
constexpr size_t MIN_EXACT_COUNT = 100;

struct fixture {
    struct arena arena;
    struct issue_index index;
    entry_list entries; /* one for each line of the index */
    struct log_reader reader;
};

static void fixture_init(struct fixture *fixture)
{
    fixture->index.arena = &fixture->arena;
    add_built_in_issues(&fixture->index);
    FOR_EACH(line, fixture->index.lines) {
        struct issue_entry *entry = PUSH(&fixture->arena, fixture->entries, (struct issue_entry){});
        ck_assert_msg(parse_index_line(line, &fixture->arena, entry), "invalid: %.*s", (int)line->length, line->text);
    }
    log_reader_init(&fixture->reader, &fixture->arena, false);
}

static void fixture_deinit(struct fixture *fixture)
{
    log_reader_deinit(&fixture->reader);
    issue_index_deinit(&fixture->index);
    arena_deinit(&fixture->arena);
}

static void print_assertion(FILE *out, const struct issue_site *site)
{
    const struct j9t_assertion *assertion = &site->assertion;
    if (assertion->tracepoint || ends_with(assertion->file, ".c") || starts_with(assertion->condition, "((")) {
        fprintf(out, "10:00:00.000 0x1e7f00 j9vm.225 * ** ASSERTION FAILED ** at %s:%" PRIu64 ": (%s)\n",
                assertion->file, assertion->line.value, assertion->condition);
        return;
    }
    fprintf(out, "Assertion failed at /build/openj9/runtime/compiler/%s:%" PRIu64 ": %s\n", assertion->file,
            assertion->line.value, assertion->condition);
    if (site->vm_state.known)
        fprintf(out, "VMState: 0x%08" PRIx64 "\n", site->vm_state.value);
    if (site->messages.count)
        fprintf(out, "\t%s\n", site->messages.items[0]);
}

static void print_signal(FILE *out, const struct issue_site *site)
{
    if (site->vm_state.known)
        fprintf(out, "Unhandled exception\nType=%s vmState=0x%08" PRIx64 "\n",
                string_equals(site->signal, "SIGILL") ? "Illegal instruction" : "Segmentation error",
                site->vm_state.value);
    else
        fputs("Unhandled exception\nType=Segmentation error vmState=0x00000000\n", out);
    if (site->build.date.known)
        fprintf(out, "Target=2_90_%" PRIu64 "_1 (Linux 5.15.0)\n", site->build.date.value);
    fputs("----------- Stack Backtrace -----------\n", out);
    for (size_t i = 0; i < (site->offsets.count ?: site->frames.count); i++) {
        if (site->offsets.count)
            fprintf(out, "(0x00007F00000%05zX [%s])\n", i, site->offsets.items[i]);
        else if (string_equals(site->frames.items[i], UNNAMED_FRAME))
            fprintf(out, "(0x00007F00000%05zX [libj9vm29.so+0x1])\n", i);
        else
            fprintf(out, "%s+0x10 (0x00007F00000%05zX [libj9vm29.so+0x1])\n", site->frames.items[i], i);
    }
    fputs("---------------------------------------\n", out);
}

/* No other site can match exactly. */
static bool can_write_log(const struct issue_site *site)
{
    return site->assertion.file ? site->assertion.condition && site->assertion.line.known
                                : site->frames.count || site->offsets.count;
}

/* The failure is dated to the start of the issue's year, before any fix. */
static struct j9t_incident *match_site(struct fixture *fixture, const struct issue_entry *entry,
                                       const struct issue_site *site)
{
    SCOPED(memory_stream_deinit) struct memory_stream log;
    memory_stream_init(&log);
    (site->assertion.file ? print_assertion : print_signal)(log.stream, site);
    const char *text = memory_stream_get_text(&log);
    struct memory_source source = create_memory_source(text, log.size);
    const record_list records = read_log(&fixture->reader, &source.source, "log").records;
    ck_assert_msg(records.count == 1, "%s: the log has %zu failures:\n%s", entry->url, records.count, text);
    struct j9t_incident *incident = &records.items[0]->incident;
    incident_derive(incident, &fixture->arena);
    const char *time = arena_printf(&fixture->arena, "%" PRIu64 "/01/01 00:00:00", entry->year.value);
    match_known_issues(&fixture->index, incident, entry->year.known ? parse_local_time(time) : (local_seconds){},
                       &fixture->arena);
    return incident;
}

static bool is_own_bug(const struct fixture *fixture, const struct issue_entry *entry, const char *url)
{
    FOR_EACH(other, fixture->entries)
        if (string_equals(other->url, url))
            return is_same_bug(entry, other);
    return false;
}

/* A simpler and stricter rule than the matcher's: no other bug has an assertion in the same file. */
static bool must_match_exactly(const struct fixture *fixture, struct normalizer *normalizer,
                               const struct issue_entry *entry, const struct issue_site *site)
{
    if (!site->assertion.file || is_generic_assertion(normalizer, site) ||
        string_equals(normalize_condition(normalizer, site->assertion.condition), "0"))
        return false;
    FOR_EACH(other, fixture->entries)
        FOR_EACH(other_site, other->sites)
            if (string_equals(other_site->assertion.file, site->assertion.file) && !is_same_bug(entry, other))
                return false;
    return true;
}

START_TEST(files_are_valid_and_normalized)
{
    SCOPED(fixture_deinit) struct fixture fixture = {};
    fixture_init(&fixture);
    SCOPED(issue_index_deinit) struct issue_index validated = {.arena = &fixture.arena};
    for (const struct asset *asset = assets; asset->path; asset++) {
        struct error error;
        if (starts_with(asset->path, "plugins/known-issues/"))
            ck_assert_msg(add_index_bytes(&validated, asset->path, asset->text, asset->size, &error), "%s: %s",
                          asset->path, error.message);
    }
    ck_assert_uint_eq(validated.lines.count, fixture.index.lines.count);
    for (size_t i = 0; i < validated.lines.count; i++) {
        const struct index_line *expected = &validated.lines.items[i], *actual = &fixture.index.lines.items[i];
        ck_assert_msg(expected->length == actual->length && memcmp(expected->text, actual->text, actual->length) == 0,
                      "replace this entry by its normal form:\n%.*s", (int)expected->length, expected->text);
    }
    SCOPED(string_map_deinit) struct string_map urls = {};
    size_t fixed_count = 0;
    FOR_EACH(entry, fixture.entries) {
        ck_assert_msg(++*string_map_slot(&urls, entry->url) == 1, "%s has two entries", entry->url);
        ck_assert_msg(entry->description && entry->sites.count, "%s lacks a description or a site", entry->url);
        fixed_count += entry->fix.releases.count > 0;
    }
    ck_assert_uint_ge(fixture.entries.count, MIN_ENTRY_COUNT);
    ck_assert_uint_ge(fixed_count, MIN_FIXED_COUNT);
}
END_TEST

START_TEST(each_site_matches_only_its_own_bug_exactly)
{
    SCOPED(fixture_deinit) struct fixture fixture = {};
    fixture_init(&fixture);
    struct normalizer normalizer = {.arena = &fixture.arena};
    size_t exact_count = 0;
    FOR_EACH(entry, fixture.entries) {
        bool has_exact_site = false;
        FOR_EACH(site, entry->sites) {
            if (!can_write_log(site))
                continue;
            const struct j9t_incident *incident = match_site(&fixture, entry, site);
            bool is_exact = false;
            FOR_EACH(issue, incident->known_issues) {
                ck_assert_msg(issue->match != J9T_MATCH_EXACT || is_own_bug(&fixture, entry, issue->url),
                              "a site of %s matches %s exactly", entry->url, issue->url);
                is_exact |= issue->match == J9T_MATCH_EXACT && string_equals(issue->url, entry->url);
            }
            ck_assert_msg(is_exact || !must_match_exactly(&fixture, &normalizer, entry, site),
                          "%s does not match its own assertion exactly", entry->url);
            has_exact_site |= is_exact;
        }
        exact_count += has_exact_site;
    }
    regex_matcher_deinit(&normalizer.matcher);
    printf("%zu of %zu entries match exactly\n", exact_count, fixture.entries.count);
    fflush(stdout);
    ck_assert_uint_ge(exact_count, MIN_EXACT_COUNT);
}
END_TEST

/* Hides the entries of one bug from lookups by inverting their keys. A second call restores them. */
static void toggle_bug(struct fixture *fixture, const struct issue_entry *entry)
{
    size_t key = 0;
    for (size_t line = 0; line < fixture->entries.count; line++) {
        const uint32_t mask = is_same_bug(entry, &fixture->entries.items[line]) ? UINT32_MAX : 0;
        for (; key < fixture->index.lines.items[line].end_key; key++)
            fixture->index.keys[key] ^= mask;
    }
}

/* Leave-one-out: many crashes that users meet are not in the index, and those must not be named with confidence. */
START_TEST(bugs_outside_the_index_seldom_match_exactly)
{
    SCOPED(fixture_deinit) struct fixture fixture = {};
    fixture_init(&fixture);
    size_t site_count = 0, wrong_count = 0;
    FOR_EACH(entry, fixture.entries) {
        toggle_bug(&fixture, entry);
        FOR_EACH(site, entry->sites) {
            if (!can_write_log(site))
                continue;
            const struct j9t_incident *incident = match_site(&fixture, entry, site);
            site_count++;
            if (incident->known_issues.count && incident->known_issues.items[0].match == J9T_MATCH_EXACT) {
                wrong_count++;
                printf("without %s, its site matches %s exactly\n", entry->url, incident->known_issues.items[0].url);
            }
        }
        toggle_bug(&fixture, entry);
    }
    printf("leave-one-out: %zu of %zu sites match another issue exactly\n", wrong_count, site_count);
    fflush(stdout);
    ck_assert_uint_le(wrong_count * 50, site_count);
}
END_TEST

SUITE("built-in index", files_are_valid_and_normalized, each_site_matches_only_its_own_bug_exactly,
      bugs_outside_the_index_seldom_match_exactly)
