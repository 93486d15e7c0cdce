#include "model/known_issue_json.h"

static const struct mapping match_mapping = {ENUM_MAPPING(j9t_match, "similar", "exact")};
static const struct member known_issue_members[] = {
    MAP_STRING("url", j9t_known_issue, url, .is_required = true),
    MAP_STRING("description", j9t_known_issue, description),
    MAP_VALUE("match", j9t_known_issue, match, &match_mapping),
    MAP_STRING("status", j9t_known_issue, status),
    MAP_STRING("fixed_in", j9t_known_issue, fixed_in),
    MAP_ANSWER("applies", j9t_known_issue, applies),
    MAP_BOOLEAN("possible_regression", j9t_known_issue, is_possible_regression),
    MAP_STRING("workaround", j9t_known_issue, workaround),
    MAP_STRINGS("evidence", j9t_known_issue, evidence),
    MAP_STRINGS("differences", j9t_known_issue, differences),
    {},
};
const struct mapping known_issue_mapping = {OBJECT_MAPPING(j9t_known_issue, known_issue_members)};

static bool is_search_absent(const void *value)
{
    const struct j9t_known_issue_search *search = value;
    return !search->index_date;
}

static const struct member search_members[] = {
    MAP_STRING("index_date", j9t_known_issue_search, index_date),
    MAP_STRING("url", j9t_known_issue_search, url),
    {},
};
const struct mapping known_issue_search_mapping = {OBJECT_MAPPING(j9t_known_issue_search, search_members),
                                                   .is_absent = is_search_absent};
