#include "known_issues/import.h"

#include "known_issues/index.h"
#include "known_issues/site.h"
#include "model/credentials.h"
#include "model/derived_fields.h"
#include "model/mapping_reader.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

constexpr size_t MAX_SITE_COUNT = 6;
constexpr size_t MAX_LIST_COUNT = 16;
constexpr size_t MAX_TITLE_LENGTH = 256;

struct tracker_comment {
    const char *body;
};

struct tracker_issue {
    const char *url, *title, *body, *state, *created_at;
    LIST(struct tracker_comment) comments;
};

static const struct member comment_members[] = {MAP_STRING("body", tracker_comment, body), {}};
static const struct mapping comment_mapping = {OBJECT_MAPPING(tracker_comment, comment_members)};
static const struct member issue_members[] = {
    MAP_STRING("body", tracker_issue, body),
    MAP_LIST("comments", tracker_issue, comments, &comment_mapping),
    MAP_STRING("createdAt", tracker_issue, created_at),
    MAP_STRING("state", tracker_issue, state),
    MAP_STRING("title", tracker_issue, title),
    MAP_STRING("url", tracker_issue, url, .is_required = true),
    {},
};
static const struct mapping issue_mapping = {OBJECT_MAPPING(tracker_issue, issue_members)};
static const struct mapping issue_list_mapping = {
    .type = VALUE_LIST, .size = sizeof(struct tracker_issue), .item = &issue_mapping};

struct issue_visitor {
    struct item_visitor items;
    struct issue_import *import;
    struct arena arena; /* for one issue */
    struct log_reader reader;
    struct normalizer normalizer;
    bool has_text;
};

static void add_distinct_string(struct arena *arena, j9t_texts *list, const char *text)
{
    if (text && list->count < MAX_LIST_COUNT && !contains_string(*list, text))
        PUSH(arena, *list, text);
}

static void add_jvm(struct arena *arena, struct issue_entry *entry, const struct j9t_vm *vm)
{
    add_distinct_string(arena, &entry->releases, vm->release);
    add_distinct_string(arena, &entry->platforms, format_platform(arena, vm));
    bool is_listed = !vm->java_version.known;
    FOR_EACH(version, entry->java_versions)
        is_listed |= *version == vm->java_version.value;
    if (!is_listed && entry->java_versions.count < MAX_LIST_COUNT)
        PUSH(arena, entry->java_versions, (uint32_t)vm->java_version.value);
}

static bool has_evidence(const struct issue_site *site)
{
    return site->assertion.file || site->messages.count || site->frames.count || site->java_frames.count ||
           site->offsets.count || site->compiling || site->vm_state.value;
}

static const char *get_first_text(j9t_texts list)
{
    return list.count ? list.items[0] : "";
}

/* The reports of one crash differ in their addresses and outer frames, so those are not compared. */
static const char *format_site_key(struct arena *arena, const struct issue_site *site)
{
    const char *message = site->assertion.file || site->frames.count ? "" : get_first_text(site->messages);
    return arena_printf(arena, "%s:%" PRIu64 " %" PRIx64 " %s %s %s %s", site->assertion.file ?: "",
                        site->assertion.line.value, site->vm_state.value, get_first_text(site->frames),
                        get_first_text(site->offsets), get_first_text(site->java_frames), message);
}

static bool has_site(struct arena *arena, const struct issue_entry *entry, const struct issue_site *site)
{
    const char *key = format_site_key(arena, site);
    FOR_EACH(other, entry->sites)
        if (string_equals(format_site_key(arena, other), key))
            return true;
    return false;
}

static void add_failure(struct issue_visitor *visitor, struct issue_entry *entry, struct j9t_incident *incident)
{
    incident_derive(incident, &visitor->arena);
    struct issue_site site = create_failure_site(&visitor->normalizer, incident);
    /* Names identify a site in every build, so offsets are kept only in their absence. */
    if (site.frames.count && !string_equals(site.frames.items[0], UNNAMED_FRAME))
        site.offsets.count = 0;
    if (!site.offsets.count)
        site.build = (struct site_build){};
    if (!has_evidence(&site))
        return;
    add_jvm(&visitor->arena, entry, &incident->vm);
    FOR_EACH(message, site.messages)
        *message = mask_credentials(&visitor->arena, *message);
    if (entry->sites.count < MAX_SITE_COUNT && !has_site(&visitor->arena, entry, &site))
        PUSH(&visitor->arena, entry->sites, site);
}

/* GitHub marks a duplicate by a comment with these words. */
static void add_duplicate(struct issue_visitor *visitor, struct issue_entry *entry, const char *text)
{
    struct regex_matcher *matcher = &visitor->normalizer.matcher;
    struct arena *arena = &visitor->arena;
    if (!regex_match(matcher, "(?i)^\\s*(?:closing as (?:a )?)?dup(?:licate)? of (?:#(\\d+)|(https://\\S+/\\d+))",
                     text))
        return;
    const char *number = regex_copy_group(matcher, 1, arena);
    const int prefix_length = (int)(get_base_name(entry->url) - entry->url);
    add_distinct_string(arena, &entry->duplicates,
                        number ? arena_printf(arena, "%.*s%s", prefix_length, entry->url, number)
                               : regex_copy_group(matcher, 2, arena));
}

static void read_text(struct issue_visitor *visitor, struct issue_entry *entry, const char *text)
{
    if (!text)
        return;
    visitor->has_text = true;
    struct memory_source source = create_memory_source(text, strlen(text));
    const record_list records = read_log(&visitor->reader, &source.source, entry->url).records;
    const struct record *last_jvm = nullptr;
    FOR_EACH(record, records) {
        /* What follows a JVM's first crash is its consequence. */
        if (last_jvm && (*record)->first_of_jvm == last_jvm)
            continue;
        add_failure(visitor, entry, &(*record)->incident);
        last_jvm = has_crash_site(&(*record)->incident.failure) ? (*record)->first_of_jvm : nullptr;
    }
    add_duplicate(visitor, entry, text);
}

static void visit_issue(struct item_visitor *items, void *item)
{
    struct issue_visitor *visitor = (struct issue_visitor *)items;
    const struct tracker_issue *issue = item;
    visitor->import->issue_count++;
    const uint64_t year = issue->created_at ? strtoull(issue->created_at, nullptr, 10) : 0;
    struct issue_entry entry = {
        .url = issue->url,
        .description = issue->title
                           ? mask_credentials(&visitor->arena, arena_strndup(&visitor->arena, issue->title,
                                                                             strnlen(issue->title, MAX_TITLE_LENGTH)))
                           : nullptr,
        .state = !issue->state                           ? nullptr
                 : strcasecmp(issue->state, "open") == 0 ? "open"
                                                         : "closed",
        .year = {year > 0 && year <= 9999, year},
    };
    read_text(visitor, &entry, issue->body);
    FOR_EACH(comment, issue->comments)
        read_text(visitor, &entry, comment->body);
    if (entry.sites.count && map_add(&visitor->import->seen_urls, XXH3_64bits(entry.url, strlen(entry.url)))) {
        print_index_line(visitor->import->lines, &entry);
        visitor->import->entry_count++;
    }
    arena_deinit(&visitor->arena);
}

bool import_issues(struct issue_import *import, struct byte_source *source, struct error *error)
{
    SCOPED(arena_deinit) struct arena arena = {};
    struct issue_visitor *visitor = ARENA_NEW(&arena, struct issue_visitor, 1);
    visitor->items = (struct item_visitor){&issue_mapping, visit_issue};
    visitor->import = import;
    visitor->normalizer.arena = &visitor->arena;
    log_reader_init(&visitor->reader, &visitor->arena, false);
    const size_t earlier_count = import->issue_count;
    struct any_list issues = {};
    const bool is_read = mapping_read_stream(&issue_list_mapping, &issues, source, &visitor->items, &arena, error);
    log_reader_deinit(&visitor->reader);
    regex_matcher_deinit(&visitor->normalizer.matcher);
    if (!is_read)
        return error->code == ERROR_CORRUPT &&
               FAIL(error, error->code, "not the output of `gh issue list --json " IMPORTED_FIELDS "`: %s",
                    error->message);
    return visitor->has_text || import->issue_count == earlier_count ||
           FAIL(error, ERROR_WRONG_FORMAT, "no issue has a body or comments: give gh `--json " IMPORTED_FIELDS "`");
}

void issue_import_deinit(struct issue_import *import)
{
    map_deinit(&import->seen_urls);
}
