#include "known_issues/entry.h"

#include "util/text.h"

static const struct member assertion_members[] = {
    MAP_STRING("file", j9t_assertion, file),
    MAP_COUNT("line", j9t_assertion, line),
    MAP_STRING("condition", j9t_assertion, condition),
    MAP_STRING("tracepoint", j9t_assertion, tracepoint),
    {},
};
static const struct mapping assertion_mapping = {OBJECT_MAPPING(j9t_assertion, assertion_members)};

static const struct member build_members[] = {
    MAP_STRING("release", site_build, release),
    MAP_COUNT("date", site_build, date),
    MAP_COUNT("java_version", site_build, java_version),
    MAP_STRING("platform", site_build, platform),
    {},
};
static const struct mapping build_mapping = {OBJECT_MAPPING(site_build, build_members)};

static const struct member site_members[] = {
    MAP_VALUE("assertion", issue_site, assertion, &assertion_mapping),
    MAP_STRINGS("messages", issue_site, messages),
    MAP_STRING("signal", issue_site, signal),
    MAP_VM_STATE("vm_state", issue_site, vm_state),
    MAP_ADDRESS("fault_address", issue_site, fault_address),
    MAP_STRING("module", issue_site, module),
    MAP_STRING("compiling", issue_site, compiling),
    MAP_STRINGS("frames", issue_site, frames),
    MAP_STRINGS("java_frames", issue_site, java_frames),
    MAP_STRINGS("offsets", issue_site, offsets),
    MAP_VALUE("build", issue_site, build, &build_mapping),
    {},
};
static const struct mapping site_mapping = {OBJECT_MAPPING(issue_site, site_members)};

static const struct member fix_members[] = {
    MAP_STRINGS("pulls", issue_fix, pulls),
    MAP_STRINGS("commits", issue_fix, commits),
    MAP_STRINGS("releases", issue_fix, releases),
    MAP_STRINGS("missing_in", issue_fix, missing_in),
    {},
};
static const struct mapping fix_mapping = {OBJECT_MAPPING(issue_fix, fix_members)};

static const struct mapping java_version_mapping = {.type = VALUE_UINT32};
static const struct member entry_members[] = {
    MAP_STRING("url", issue_entry, url, .is_required = true),
    MAP_STRING("description", issue_entry, description),
    MAP_STRING("state", issue_entry, state),
    MAP_STRING("resolution", issue_entry, resolution),
    MAP_STRING("component", issue_entry, component),
    MAP_COUNT("year", issue_entry, year),
    MAP_ANSWER("user_report", issue_entry, is_user_report),
    MAP_STRINGS("releases", issue_entry, releases),
    MAP_LIST("java_versions", issue_entry, java_versions, &java_version_mapping),
    MAP_STRINGS("platforms", issue_entry, platforms),
    MAP_STRINGS("options", issue_entry, options),
    MAP_STRINGS("duplicates", issue_entry, duplicates),
    MAP_VALUE("fix", issue_entry, fix, &fix_mapping),
    MAP_STRING("workaround", issue_entry, workaround),
    MAP_LIST("sites", issue_entry, sites, &site_mapping),
    {},
};
const struct mapping issue_entry_mapping = {OBJECT_MAPPING(issue_entry, entry_members)};

/* Returns whether nothing is left of `json`. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is that of the tables above.
static bool remove_empty_members(json_t *json)
{
    const char *key;
    size_t index;
    json_t *child;
    void *next;
    json_array_foreach(json, index, child)
        remove_empty_members(child);
    json_object_foreach_safe(json, next, key, child) {
        if (remove_empty_members(child))
            json_object_del(json, key);
    }
    return json_is_null(json) || (json_is_array(json) && !json_array_size(json)) ||
           (json_is_object(json) && !json_object_size(json));
}

json_t *create_entry_json(const struct issue_entry *entry)
{
    json_t *json = mapping_to_json(&issue_entry_mapping, entry);
    remove_empty_members(json);
    return json;
}

bool contains_string(j9t_texts list, const char *text)
{
    FOR_EACH(item, list)
        if (text && string_equals(*item, text))
            return true;
    return false;
}

static bool has_common_string(j9t_texts a, j9t_texts b)
{
    FOR_EACH(item, a)
        if (contains_string(b, *item))
            return true;
    return false;
}

bool is_same_bug(const struct issue_entry *a, const struct issue_entry *b)
{
    return string_equals(a->url, b->url) || contains_string(a->duplicates, b->url) ||
           contains_string(b->duplicates, a->url) || has_common_string(a->duplicates, b->duplicates) ||
           has_common_string(a->fix.commits, b->fix.commits);
}
