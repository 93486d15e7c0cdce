#include "signatures/rules/match.h"

#include "model/release.h"
#include "util/text.h"

#include <string.h>

bool parse_rule_number(const json_t *value, uint64_t *number_ret)
{
    const char *text = json_string_value(value);
    const size_t digits = starts_with(text, "0x") ? strspn(text + 2, "0123456789abcdefABCDEF") : 0;
    *number_ret = digits ? strtoull(text, nullptr, 16) : (uint64_t)json_integer_value(value);
    return json_is_integer(value) || (digits >= 1 && digits <= 16 && !text[2 + digits]);
}

static void add_captures(struct evaluation *evaluation, const char *pattern)
{
    struct regex_matcher *matcher = evaluation->matcher;
    struct regex_named_group named;
    for (size_t i = 0; (named = regex_get_named_group(matcher, pattern, i)).name; i++) {
        if (!regex_is_group_set(matcher, named.group))
            continue;
        const char *text = regex_copy_group(matcher, named.group, evaluation->arena) ?: "";
        PUSH(evaluation->arena, evaluation->captures,
             (struct capture){named.name, convert_to_utf8(evaluation->arena, text, strlen(text))});
    }
}

static bool match_any_value(struct evaluation *evaluation, const char *pattern, const fact_values *values)
{
    for (size_t i = 0; i < values->count && !evaluation->matcher->failed_pattern; i++) {
        if (regex_match(evaluation->matcher, pattern, values->items[i].text)) {
            add_captures(evaluation, pattern);
            return true;
        }
    }
    return false;
}

static int compare_fact_value(const struct fact *fact, const struct fact_value *value, const json_t *other)
{
    uint64_t number;
    if (fact->type == FACT_NUMBER && parse_rule_number(other, &number)) {
        const int by_sign = (json_integer_value(other) < 0) - (value->text[0] == '-');
        return by_sign ? by_sign : compare_u64(value->number, number);
    }
    if (fact->type == FACT_RELEASE)
        return compare_releases(value->text, json_string_value(other));
    return strcmp(value->text, json_string_value(other));
}

static bool is_one_of(const struct fact *fact, const struct fact_value *value, const json_t *expected)
{
    if (!json_is_array(expected))
        return compare_fact_value(fact, value, expected) == 0;
    for (size_t i = 0; i < json_array_size(expected); i++)
        if (compare_fact_value(fact, value, json_array_get(expected, i)) == 0)
            return true;
    return false;
}

/* Evaluates every member of `test` except "pattern". */
static bool test_value(const struct fact *fact, const struct fact_value *value, const json_t *test)
{
    if (!value->text || json_is_boolean(test))
        return value->text != nullptr;
    if (!json_is_object(test))
        return is_one_of(fact, value, test);
    const json_t *is = json_object_get(test, "is"), *from = json_object_get(test, "from");
    const json_t *before = json_object_get(test, "before");
    return (!is || is_one_of(fact, value, is)) && (!from || compare_fact_value(fact, value, from) >= 0) &&
           (!before || compare_fact_value(fact, value, before) < 0);
}

static bool evaluate_test(struct evaluation *evaluation, const char *name, const json_t *test)
{
    const struct fact *fact = find_fact(name);
    fact_values values = get_fact_values(name, evaluation->incident, evaluation->arena);
    const json_t *within = json_object_get(test, "within");
    const size_t count = within ? min_u64(values.count, (uint64_t)json_integer_value(within)) : values.count;
    values.count = 0;
    for (size_t i = 0; i < count; i++)
        if (test_value(fact, &values.items[i], test))
            values.items[values.count++] = values.items[i];
    const char *pattern = json_string_value(json_object_get(test, "pattern"));
    return pattern ? match_any_value(evaluation, pattern, &values) : (values.count > 0) != json_is_false(test);
}

// NOLINTBEGIN(misc-no-recursion): the check of a rule bounds its depth.
static bool evaluate_member(struct evaluation *evaluation, const char *key, json_t *value)
{
    if (strcmp(key, "not") == 0)
        return !evaluate_condition(evaluation, value);
    const bool is_any = strcmp(key, "any") == 0;
    if (!is_any && strcmp(key, "all") != 0)
        return evaluate_test(evaluation, key, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (evaluate_condition(evaluation, json_array_get(value, i)) == is_any)
            return is_any;
    return !is_any;
}

bool evaluate_condition(struct evaluation *evaluation, json_t *condition)
{
    const size_t capture_count = evaluation->captures.count;
    const char *key;
    json_t *value;
    json_object_foreach(condition, key, value) {
        if (!evaluate_member(evaluation, key, value)) {
            evaluation->captures.count = capture_count;
            return false;
        }
    }
    return true;
}
// NOLINTEND(misc-no-recursion)

const char *get_template_value(struct evaluation *evaluation, const char *name)
{
    for (size_t i = evaluation->captures.count; i-- > 0;)
        if (strcmp(evaluation->captures.items[i].name, name) == 0)
            return evaluation->captures.items[i].text;
    const fact_values values =
        find_fact(name) ? get_fact_values(name, evaluation->incident, evaluation->arena) : (fact_values){0};
    return values.count ? values.items[0].text : nullptr;
}
