#include "known_issues/comparison.h"

#include "known_issues/generic_evidence.h"
#include "known_issues/words.h"
#include "model/frame_roles.h"
#include "model/library_owner.h"
#include "model/vm_state.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The weights of evidence that only one entry has. */
constexpr double CONDITION_WEIGHT = 6;
constexpr double LINE_WEIGHT = 4.5;
constexpr double MESSAGE_WEIGHT = 5;
constexpr double FRAME_WEIGHT = 4;
constexpr double OFFSET_WEIGHT = 5;
constexpr double JAVA_FRAME_WEIGHT = 2.5;
constexpr double COMPILING_WEIGHT = 3;
constexpr double THIRD_PARTY_MODULE_WEIGHT = 2;
constexpr double ADDRESS_WEIGHT = 2;
constexpr double JIT_STATE_WEIGHT = 1.6;
constexpr double WEAK_WEIGHT = 0.6;
constexpr double GENERIC_CALLER_FACTOR = 0.12;
constexpr double GENERIC_INNERMOST_FACTOR = 0.35;
constexpr double DEPTH_FACTOR = 0.65;

constexpr double MIN_WORD_OVERLAP = 0.7;
constexpr double MIN_EXACT_LINE_PROXIMITY = 0.3;
constexpr size_t MIN_PARTICULAR_WORD_COUNT = 4;
constexpr size_t PARTICULAR_FRAME_COUNT = 3;
constexpr uint64_t MIN_PARTICULAR_ADDRESS = 0x100;
constexpr uint64_t ANY_JIT_PHASE = 0xffff;

struct site_pair {
    struct normalizer *normalizer;
    const struct lookup_result *lookup;
    const struct issue_site *failure, *known;
    struct site_comparison result;
    bool has_conflict;
};

#define ADD_TEXT(pair, list, ...) \
    PUSH((pair)->normalizer->arena, (pair)->result.list, arena_printf((pair)->normalizer->arena, __VA_ARGS__))

static double get_string_rarity(const struct site_pair *pair, const char *text)
{
    return get_rarity(pair->lookup, text, strlen(text));
}

static void add_conflict(struct site_pair *pair, double penalty)
{
    pair->result.score -= penalty;
    pair->has_conflict = true;
}

/* Returns the number of words of the best message of the issue that the failure has in full. */
static size_t compare_messages(struct site_pair *pair)
{
    double best_score = 0;
    const char *best_message = nullptr;
    size_t word_count = 0;
    FOR_EACH(known, pair->known->messages) {
        const struct word key = find_longest_word(*known, *known + strlen(*known));
        FOR_EACH(message, pair->failure->messages) {
            const struct word_overlap overlap = compare_words(*known, *message);
            const double share = (double)overlap.common_count / (double)max_u64(overlap.counts[0], 1);
            const double score = MESSAGE_WEIGHT * share * share * get_rarity(pair->lookup, key.start, key.length) *
                                 fmin(1, (double)overlap.common_count / MIN_PARTICULAR_WORD_COUNT);
            if (share < MIN_WORD_OVERLAP || score <= best_score)
                continue;
            best_score = score;
            best_message = *known;
            word_count = overlap.common_count == overlap.counts[0] ? overlap.common_count : 0;
        }
    }
    pair->result.score += best_score;
    if (best_message)
        ADD_TEXT(pair, evidence, "%s message: %s", word_count ? "same" : "similar", best_message);
    if (!word_count && pair->known->messages.count && pair->failure->assertion.message) {
        add_conflict(pair, best_message ? 0 : 2.5);
        ADD_TEXT(pair, differences, "its message is: %s", pair->known->messages.items[0]);
    }
    return word_count;
}

/* 1 for the same line. Lines drift as a file changes, and further down they drift more. */
static double get_line_proximity(struct j9t_number a, struct j9t_number b)
{
    if (!a.known || !b.known)
        return 0.2;
    const double distance = fabs((double)a.value - (double)b.value);
    return distance ? 0.8 * exp(-distance / (30 + 0.12 * (double)a.value)) : 1;
}

/* Returns 1 if the conditions are equal, and otherwise a little less than the share of identifiers in common. */
static double compare_conditions(const char *a, const char *b)
{
    if (string_equals(a, b))
        return 1;
    const struct word_overlap overlap = compare_words(a, b);
    return 0.9 * 2 * (double)overlap.common_count / (double)max_u64(overlap.counts[0] + overlap.counts[1], 1);
}

static void compare_assertions(struct site_pair *pair, size_t message_word_count)
{
    const struct j9t_assertion *failure = &pair->failure->assertion, *known = &pair->known->assertion;
    if (!failure->file || !string_equals(failure->file, known->file)) {
        if (known->file)
            ADD_TEXT(pair, differences, "it is an assertion in %s", known->file);
        else if (failure->file && pair->known->signal)
            ADD_TEXT(pair, differences, "it is a %s, not an assertion", pair->known->signal);
        if (known->file || failure->file)
            add_conflict(pair, known->file && failure->file ? 1.5 : pair->known->signal || pair->failure->signal);
        return;
    }
    const char *condition = normalize_condition(pair->normalizer, failure->condition);
    const char *known_condition = normalize_condition(pair->normalizer, known->condition);
    const bool has_conditions = condition && known_condition, is_unconditional = string_equals(condition, "0");
    const double similarity = has_conditions ? compare_conditions(condition, known_condition) : 0;
    const double proximity = get_line_proximity(failure->line, known->line);
    const bool is_equal = similarity >= 1;
    /* Without a condition that says something, only the line tells one assertion of a file from another. */
    const double score = !has_conditions || (is_equal && is_unconditional)
                             ? 1 + LINE_WEIGHT * proximity
                             : 0.3 + CONDITION_WEIGHT * similarity * similarity + 2 * proximity * fmax(similarity, 0.4);
    pair->result.score += score * (1 + get_string_rarity(pair, known->file)) / 2;

    if (is_equal)
        ADD_TEXT(pair, evidence, "same assertion in %s: %s", known->file, known->condition);
    else
        ADD_TEXT(pair, evidence, "an assertion in %s%s", known->file, proximity >= 1 ? ", at the same line" : "");
    if (has_conditions && !is_equal) {
        pair->has_conflict = true;
        ADD_TEXT(pair, differences, "its condition is %s", known->condition);
    }
    if (known->line.known && proximity < 1)
        ADD_TEXT(pair, differences, "its assertion is at line %" PRIu64, known->line.value);

    const bool is_near = proximity >= MIN_EXACT_LINE_PROXIMITY;
    const bool has_own_message = failure->message && message_word_count >= MIN_PARTICULAR_WORD_COUNT;
    pair->result.is_same_site = !pair->has_conflict && (is_near || has_own_message || (is_equal && !is_unconditional));
    pair->result.is_particular = pair->result.is_same_site && is_equal && is_near &&
                                 (!is_unconditional || has_own_message) &&
                                 !is_generic_assertion(pair->normalizer, pair->failure);
}

typedef bool generic_frame_test(struct normalizer *normalizer, const char *name);

struct alignment {
    double score;
    const char *best_frame;
    size_t frame_count;
};

/* The heaviest common subsequence, in which rare frames and inner frames weigh most. */
static struct alignment align_frames(const struct site_pair *pair, j9t_texts failure, j9t_texts known,
                                     generic_frame_test *is_generic)
{
    struct alignment row[MAX_SITE_FRAME_COUNT + 1] = {};
    const size_t known_count = min_u64(known.count, MAX_SITE_FRAME_COUNT);
    for (size_t i = 0; i < failure.count; i++) {
        const char *name = failure.items[i];
        struct alignment diagonal = {};
        for (size_t j = 0; j < known_count; j++) {
            struct alignment extended = diagonal;
            diagonal = row[j + 1];
            if (string_equals(name, known.items[j]) && !string_equals(name, UNNAMED_FRAME)) {
                const double generic_factor = i + j ? GENERIC_CALLER_FACTOR : GENERIC_INNERMOST_FACTOR;
                extended.score += get_string_rarity(pair, name) * pow(DEPTH_FACTOR, (double)(i + j) / 2) *
                                  (is_generic(pair->normalizer, name) ? generic_factor : 1);
                extended.best_frame = extended.best_frame ?: name;
                extended.frame_count++;
            }
            row[j + 1] = row[j].score > row[j + 1].score ? row[j] : row[j + 1];
            row[j + 1] = extended.score > row[j + 1].score ? extended : row[j + 1];
        }
    }
    return row[known_count];
}

static void add_alignment(struct site_pair *pair, struct alignment alignment, double weight, const char *kind)
{
    pair->result.score += weight * alignment.score;
    if (alignment.frame_count == 1)
        ADD_TEXT(pair, evidence, "same %s: %s", kind, alignment.best_frame);
    else if (alignment.frame_count)
        ADD_TEXT(pair, evidence, "same %ss: %s and %zu more", kind, alignment.best_frame, alignment.frame_count - 1);
}

static size_t count_common_prefix(j9t_texts a, j9t_texts b)
{
    size_t count = 0;
    while (count < min_u64(a.count, b.count) && string_equals(a.items[count], b.items[count]) &&
           !string_equals(a.items[count], UNNAMED_FRAME))
        count++;
    return count;
}

static bool has_innermost_name(j9t_texts frames)
{
    return frames.count && !string_equals(frames.items[0], UNNAMED_FRAME);
}

static void compare_frames(struct site_pair *pair)
{
    const j9t_texts failure = pair->failure->frames, known = pair->known->frames;
    const struct alignment alignment = align_frames(pair, failure, known, is_generic_function);
    add_alignment(pair, alignment, FRAME_WEIGHT, "native frame");
    const size_t prefix_count = count_common_prefix(failure, known);
    if (!prefix_count && has_innermost_name(failure) && has_innermost_name(known) &&
        !contains_string(failure, known.items[0])) {
        add_conflict(pair, 1);
        ADD_TEXT(pair, differences, "it fails in %s", known.items[0]);
    }
    if (!prefix_count || pair->has_conflict || pair->result.is_particular)
        return;
    const size_t comparable_count = min_u64(min_u64(failure.count, known.count), PARTICULAR_FRAME_COUNT);
    pair->result.is_same_site = true;
    pair->result.needs_date = pair->result.is_particular =
        prefix_count >= max_u64(comparable_count, 2) && !is_generic_function(pair->normalizer, failure.items[0]) &&
        !is_corruption_symptom(pair->normalizer, pair->failure) &&
        (!pair->failure->assertion.file || prefix_count >= PARTICULAR_FRAME_COUNT);
}

static bool is_different_string(const char *a, const char *b)
{
    return a && b && !string_equals(a, b);
}

static bool is_different_number(struct j9t_number a, struct j9t_number b)
{
    return a.known && b.known && a.value != b.value;
}

static bool is_never_generic(struct normalizer *, const char *)
{
    return false;
}

/* Offsets mean something only within one build, which several equal offsets prove by themselves. */
static void compare_offsets(struct site_pair *pair)
{
    const struct site_build *a = &pair->failure->build, *b = &pair->known->build;
    const j9t_texts failure = pair->failure->offsets, known = pair->known->offsets;
    const struct alignment alignment = align_frames(pair, failure, known, is_never_generic);
    const size_t prefix_count = count_common_prefix(failure, known);
    const bool is_other_build = is_different_string(a->release, b->release) || is_different_number(a->date, b->date) ||
                                is_different_number(a->java_version, b->java_version);
    if (is_other_build && alignment.frame_count < 2)
        return;
    /* Unrelated crashes of one build share their outer frames. */
    add_alignment(pair, alignment, prefix_count ? OFFSET_WEIGHT : 1, "code offset");
    const bool is_same_build = !is_other_build && a->date.known && b->date.known;
    if (!prefix_count || pair->has_conflict || pair->failure->assertion.file)
        return;
    pair->result.is_same_site = true;
    /* The instruction may be in a utility, or in the interpreter's loop, so its callers must agree too. */
    if (prefix_count >= PARTICULAR_FRAME_COUNT - is_same_build && !string_contains(failure.items[0], "j9vm") &&
        !is_corruption_symptom(pair->normalizer, pair->failure) &&
        !(has_innermost_name(pair->failure->frames) &&
          is_generic_function(pair->normalizer, pair->failure->frames.items[0]))) {
        pair->result.is_particular = true;
        pair->result.needs_date = false;
    }
}

static bool is_generic_method(struct normalizer *, const char *name)
{
    return (is_forwarding_class(name) && !starts_with(name, "java/lang/invoke/MethodHandleNatives")) ||
           starts_with(name, "java/lang/Thread.run");
}

static const char *get_component(const struct issue_site *site)
{
    return site->vm_state.known ? get_vm_state_component(site->vm_state.value) ?: "java" : nullptr;
}

static void compare_methods(struct site_pair *pair)
{
    /* The Java code that happened to start a collection has nothing to do with a crash in it. */
    const double weight = string_equals(get_component(pair->failure), "gc") ? WEAK_WEIGHT : JAVA_FRAME_WEIGHT;
    add_alignment(pair, align_frames(pair, pair->failure->java_frames, pair->known->java_frames, is_generic_method),
                  weight, "Java frame");
    const char *method = pair->known->compiling;
    if (method && string_equals(pair->failure->compiling, method)) {
        pair->result.score += COMPILING_WEIGHT * get_string_rarity(pair, method);
        ADD_TEXT(pair, evidence, "same method being compiled: %s", method);
    }
}

static void compare_states(struct site_pair *pair)
{
    const struct j9t_number failure = pair->failure->vm_state, known = pair->known->vm_state;
    if (!failure.known || !known.known || !(failure.value | known.value))
        return;
    const char *text = arena_printf(pair->normalizer->arena, "0x%08" PRIx64, known.value);
    const char *component = get_component(pair->known);
    if (failure.value == known.value) {
        const bool is_jit_phase = string_equals(component, "jit") && (known.value & ANY_JIT_PHASE) != ANY_JIT_PHASE;
        pair->result.score += (is_jit_phase ? JIT_STATE_WEIGHT : WEAK_WEIGHT) * get_string_rarity(pair, text);
        ADD_TEXT(pair, evidence, "same vmState: %s", text);
        return;
    }
    ADD_TEXT(pair, differences, "its vmState is %s", text);
    if (string_equals(component, get_component(pair->failure)))
        pair->result.score -= 0.3;
    else
        add_conflict(pair, 0.7);
}

static bool is_memory_fault(const char *signal)
{
    return string_equals(signal, "SIGSEGV") || string_equals(signal, "SIGBUS");
}

static void compare_signals(struct site_pair *pair)
{
    const struct issue_site *failure = pair->failure, *known = pair->known;
    if (!known->assertion.file && is_different_string(failure->signal, known->signal) &&
        !(is_memory_fault(failure->signal) && is_memory_fault(known->signal))) {
        add_conflict(pair, 0.7);
        ADD_TEXT(pair, differences, "its signal is %s", known->signal);
    }
    if (failure->fault_address.value && failure->fault_address.value == known->fault_address.value) {
        const char *text = arena_printf(pair->normalizer->arena, "0x%" PRIx64, known->fault_address.value);
        pair->result.score += (known->fault_address.value >= MIN_PARTICULAR_ADDRESS ? ADDRESS_WEIGHT : WEAK_WEIGHT) *
                              get_string_rarity(pair, text);
        ADD_TEXT(pair, evidence, "same fault address: %s", text);
    }
}

/* "libj9gc_full29.so" and "j9gc29" are one library. */
static const char *get_library_name(struct normalizer *normalizer, const char *module)
{
    return regex_replace_all(&normalizer->matcher, "^lib|(?:_full)?\\d*(?:[.-].*)?$", module, "", normalizer->arena);
}

static void compare_modules(struct site_pair *pair)
{
    const char *failure = pair->failure->module, *known = pair->known->module;
    if (!failure || !known)
        return;
    if (!string_equals(get_library_name(pair->normalizer, failure), get_library_name(pair->normalizer, known))) {
        add_conflict(pair, 0.7);
        ADD_TEXT(pair, differences, "it fails in the library %s", known);
    } else if (!string_contains(known, "j9") && get_library_owner(known, nullptr) != J9T_OWNER_JDK) {
        pair->result.score += THIRD_PARTY_MODULE_WEIGHT * get_string_rarity(pair, failure);
        ADD_TEXT(pair, evidence, "same library: %s", known);
    } else {
        pair->result.score += 0.2;
    }
}

struct site_comparison compare_sites(const struct comparison_context *context, const struct issue_site *failure,
                                     const struct issue_site *known)
{
    struct site_pair pair = {context->normalizer, context->lookup, failure, known, {}, false};
    compare_assertions(&pair, compare_messages(&pair));
    compare_frames(&pair);
    compare_offsets(&pair);
    compare_methods(&pair);
    compare_states(&pair);
    compare_signals(&pair);
    compare_modules(&pair);
    pair.result.is_particular &= !pair.has_conflict;
    return pair.result;
}
