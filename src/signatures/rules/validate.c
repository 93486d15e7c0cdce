#include "signatures/rules/validate.h"

#include "signatures/rules/template.h"
#include "util/text.h"

#include <string.h>

enum { MAX_CONDITION_DEPTH = 32, MAX_SPECIFICITY = 10000 };

struct validator {
    struct arena arena;
    struct regex_matcher matcher;
    struct error *error;
    j9t_texts groups; /* the named groups that are in scope for the current template */
};

/* A value, and its JSON path for error messages. */
struct node {
    json_t *value;
    const char *path;
};

#define FAIL_AT(validator, node, format, ...) \
    FAIL((validator)->error, ERROR_INVALID_ARGUMENT, "%s: " format, (node).path, ##__VA_ARGS__)

static struct node get_member(struct validator *validator, struct node object, const char *key)
{
    return (struct node){json_object_get(object.value, key),
                         arena_printf(&validator->arena, "%s%s%s", object.path, *object.path ? "." : "", key)};
}

/* A value that is not an array counts as an array of one item. */
static size_t get_item_count(struct node node)
{
    return json_is_array(node.value) ? json_array_size(node.value) : node.value != nullptr;
}

static struct node get_item(struct validator *validator, struct node list, size_t index)
{
    if (!json_is_array(list.value))
        return list;
    return (struct node){json_array_get(list.value, index),
                         arena_printf(&validator->arena, "%s[%zu]", list.path, index)};
}

static bool is_choice(const char *choices, const char *word)
{
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        if (length == strlen(word) && starts_with(choices, word))
            return true;
    }
    return false;
}

static bool validate_keys(struct validator *validator, struct node object, const char *known)
{
    if (!json_is_object(object.value))
        return FAIL_AT(validator, object, "must be an object");
    const char *key;
    json_t *value;
    json_object_foreach(object.value, key, value)
        if (!is_choice(known, key))
            return FAIL_AT(validator, get_member(validator, object, key), "unknown key; the keys here are %s", known);
    return true;
}

/* `choices` may be nullptr. */
static bool validate_string(struct validator *validator, struct node node, const char *choices)
{
    if (!json_string_length(node.value))
        return FAIL_AT(validator, node, "%s", node.value ? "must be a string, and not empty" : "is missing");
    return !choices || is_choice(choices, json_string_value(node.value)) ||
           FAIL_AT(validator, node, "\"%s\" is not one of %s", json_string_value(node.value), choices);
}

static bool validate_format(struct validator *validator, struct node node, const char *pattern, const char *description)
{
    return validate_string(validator, node, nullptr) &&
           (regex_match(&validator->matcher, pattern, json_string_value(node.value)) ||
            FAIL_AT(validator, node, "must be %s", description));
}

static bool validate_release(struct validator *validator, struct node node)
{
    return validate_format(validator, node, "^\\d+\\.\\d+\\.\\d+\\z", "an OpenJ9 release, such as \"0.51.0\"");
}

static bool validate_id(struct validator *validator, struct node node)
{
    return validate_format(validator, node, "^[a-z0-9][a-z0-9._-]*\\z", "lower-case letters, digits, hyphens and dots");
}

static bool validate_url(struct validator *validator, struct node node)
{
    return validate_format(validator, node, "^https?://[^\\x00-\\x20]+\\z", "an http or https address");
}

static bool validate_value(struct validator *validator, const struct fact *fact, struct node node)
{
    uint64_t number;
    if (fact->type == FACT_NUMBER)
        return parse_rule_number(node.value, &number) ||
               FAIL_AT(validator, node, "must be an integer, or a string such as \"0x20011\"");
    return fact->type == FACT_RELEASE ? validate_release(validator, node)
                                      : validate_string(validator, node, get_fact_choices(fact, &validator->arena));
}

static bool validate_values(struct validator *validator, const struct fact *fact, struct node node)
{
    for (size_t i = 0; i < get_item_count(node); i++)
        if (!validate_value(validator, fact, get_item(validator, node, i)))
            return false;
    return get_item_count(node) || FAIL_AT(validator, node, "an empty list matches nothing");
}

static bool validate_pattern(struct validator *validator, struct node node)
{
    if (!validate_string(validator, node, nullptr))
        return false;
    const char *pattern = json_string_value(node.value), *name;
    if (!regex_compile(&validator->matcher, pattern, validator->error))
        return FAIL_AT(validator, node, "%s", validator->error->message);
    for (size_t i = 0; (name = regex_get_named_group(&validator->matcher, pattern, i).name); i++)
        PUSH(&validator->arena, validator->groups, name);
    return true;
}

static bool validate_test(struct validator *validator, const struct fact *fact, struct node test)
{
    if (!json_is_object(test.value))
        return json_is_boolean(test.value) || validate_values(validator, fact, test);
    const char *keys = fact->is_stack            ? "is|pattern|within"
                       : fact->type == FACT_TEXT ? "is|pattern"
                                                 : "is|pattern|from|before";
    if (!validate_keys(validator, test, keys))
        return false;
    const struct node is = get_member(validator, test, "is"), pattern = get_member(validator, test, "pattern");
    const struct node from = get_member(validator, test, "from"), before = get_member(validator, test, "before");
    const struct node within = get_member(validator, test, "within");
    if (within.value && json_integer_value(within.value) < 1)
        return FAIL_AT(validator, within, "must be a number of frames, from 1");
    if (!is.value && !pattern.value && !from.value && !before.value)
        return FAIL_AT(validator, test, "tests nothing; the keys here are %s", keys);
    return (!is.value || validate_values(validator, fact, is)) &&
           (!pattern.value || validate_pattern(validator, pattern)) &&
           (!from.value || validate_value(validator, fact, from)) &&
           (!before.value || validate_value(validator, fact, before));
}

// NOLINTBEGIN(misc-no-recursion): bounded by MAX_CONDITION_DEPTH.
static bool validate_condition(struct validator *validator, struct node condition, unsigned depth);

static bool validate_member(struct validator *validator, const char *key, struct node part, unsigned depth)
{
    if (string_equals(key, "not"))
        return validate_condition(validator, part, depth + 1);
    if (!is_choice("any|all", key))
        return find_fact(key) ? validate_test(validator, find_fact(key), part)
                              : FAIL_AT(validator, part, "unknown key; j9triage-plugins(7) lists the facts");
    if (!json_array_size(part.value))
        return FAIL_AT(validator, part, "must be a list of conditions, and not empty");
    for (size_t i = 0; i < get_item_count(part); i++)
        if (!validate_condition(validator, get_item(validator, part, i), depth + 1))
            return false;
    return true;
}

static bool validate_condition(struct validator *validator, struct node condition, unsigned depth)
{
    if (!json_object_size(condition.value))
        return FAIL_AT(validator, condition, "%s", condition.value ? "must be an object, and not empty" : "is missing");
    if (depth > MAX_CONDITION_DEPTH)
        return FAIL_AT(validator, condition, "conditions may be nested %d deep at most", MAX_CONDITION_DEPTH);
    const char *key;
    json_t *value;
    json_object_foreach(condition.value, key, value)
        if (!validate_member(validator, key, get_member(validator, condition, key), depth))
            return false;
    return true;
}
// NOLINTEND(misc-no-recursion)

static bool validate_template(struct validator *validator, struct node node)
{
    j9t_texts names = {0};
    if (!parse_template_names(json_string_value(node.value), &validator->arena, &names, validator->error))
        return FAIL_AT(validator, node, "%s", validator->error->message);
    FOR_EACH(name, names) {
        bool is_known = find_fact(*name) != nullptr;
        FOR_EACH(group, validator->groups)
            is_known |= string_equals(*group, *name);
        if (!is_known)
            return FAIL_AT(validator, node, "${%s} is neither a fact nor a named group of this rule's patterns", *name);
    }
    return true;
}

/* Each line is a text, or a text with its own condition. With `choices` it is one of them, and else a template. */
static bool validate_lines(struct validator *validator, struct node lines, const char *choices)
{
    const size_t groups = validator->groups.count;
    for (size_t i = 0; i < get_item_count(lines); i++) {
        struct node line = get_item(validator, lines, i);
        if (json_is_object(line.value)) {
            if (!validate_keys(validator, line, "when|text") ||
                !validate_condition(validator, get_member(validator, line, "when"), 0))
                return false;
            line = get_member(validator, line, "text");
        }
        if (!validate_string(validator, line, choices) || (!choices && !validate_template(validator, line)))
            return false;
        validator->groups.count = groups;
    }
    return true;
}

static bool validate_upstream(struct validator *validator, struct node upstream)
{
    const struct node fixed_in = get_member(validator, upstream, "fixed_in");
    return !upstream.value || (validate_keys(validator, upstream, "url|fixed_in") &&
                               validate_url(validator, get_member(validator, upstream, "url")) &&
                               (!fixed_in.value || validate_release(validator, fixed_in)));
}

static bool validate_description(struct validator *validator, struct node rule)
{
    const struct node explanation = get_member(validator, rule, "explanation"),
                      url = get_member(validator, rule, "url");
    const struct node specificity = get_member(validator, rule, "specificity"),
                      implies = get_member(validator, rule, "implies");
    const struct node heap_evidence = get_member(validator, rule, "heap_evidence");
    const json_int_t rank = json_integer_value(specificity.value);
    if (specificity.value && (rank < 1 || rank > MAX_SPECIFICITY))
        return FAIL_AT(validator, specificity, "must be an integer from 1 to %d", MAX_SPECIFICITY);
    return validate_id(validator, get_member(validator, rule, "id")) &&
           validate_string(validator, get_member(validator, rule, "title"), nullptr) &&
           (!explanation.value || validate_string(validator, explanation, nullptr)) &&
           (!url.value || validate_url(validator, url)) && (!implies.value || validate_id(validator, implies)) &&
           (!heap_evidence.value || validate_string(validator, heap_evidence, "leak-suspects|corruption"));
}

static bool validate_rule(struct validator *validator, struct node rule)
{
    validator->groups.count = 0;
    return validate_keys(validator, rule,
                         "id|title|explanation|url|specificity|implies|when|role|confidence|summary|culprit|evidence|"
                         "advice|upstream|heap_evidence") &&
           validate_description(validator, rule) &&
           validate_condition(validator, get_member(validator, rule, "when"), 0) &&
           validate_lines(validator, get_member(validator, rule, "role"), "cause|observation") &&
           validate_lines(validator, get_member(validator, rule, "confidence"), "certain|likely|possible") &&
           validate_lines(validator, get_member(validator, rule, "summary"), nullptr) &&
           validate_lines(validator, get_member(validator, rule, "culprit"), nullptr) &&
           validate_lines(validator, get_member(validator, rule, "evidence"), nullptr) &&
           validate_lines(validator, get_member(validator, rule, "advice"), nullptr) &&
           validate_upstream(validator, get_member(validator, rule, "upstream"));
}

static bool validate_file(struct validator *validator, struct node file)
{
    const struct node version = get_member(validator, file, "format_version"),
                      rules = get_member(validator, file, "rules");
    if (!json_is_integer(version.value))
        return FAIL(validator->error, ERROR_WRONG_FORMAT,
                    "not a rules file, which starts {\"format_version\": %d, \"rules\": [", RULES_FORMAT_VERSION);
    if (json_integer_value(version.value) != RULES_FORMAT_VERSION)
        return FAIL_AT(validator, version, "this j9triage reads version %d, not %lld", RULES_FORMAT_VERSION,
                       json_integer_value(version.value));
    if (!validate_keys(validator, file, "$schema|format_version|rules"))
        return false;
    if (!json_is_array(rules.value))
        return FAIL_AT(validator, rules, "must be a list");
    for (size_t i = 0; i < get_item_count(rules); i++)
        if (!validate_rule(validator, get_item(validator, rules, i)))
            return false;
    return true;
}

bool validate_rules(json_t *file, struct error *error)
{
    struct validator validator = {.error = error};
    const bool is_valid = validate_file(&validator, (struct node){file, ""});
    regex_matcher_deinit(&validator.matcher);
    arena_deinit(&validator.arena);
    return is_valid;
}
