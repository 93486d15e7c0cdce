/* Names as they enter a fingerprint: without what changes from run to run, or from build to build. */
#pragma once

#include "util/regex.h"

enum name_kind : uint8_t { NAME_MODULE, NAME_JAVA, NAME_SYMBOL, NAME_CONDITION, NAME_MESSAGE };

/* Starts with the arena set. Every result is allocated in it. */
struct normalizer {
    struct arena *arena;
    struct regex_matcher matcher;
};

void normalizer_deinit(struct normalizer *normalizer);

/* Returns nullptr if `name` is nullptr. */
const char *normalize_name(struct normalizer *normalizer, enum name_kind kind, const char *name);
/* Macros add parentheses, and differ in how many. Those of a call or a negation stay. */
const char *remove_grouping_parentheses(struct arena *arena, const char *condition);
/* Returns "demo/Shop.pay_now" for "Java_demo_Shop_pay_1now__I". */
const char *decode_jni_symbol(struct arena *arena, const char *symbol);
