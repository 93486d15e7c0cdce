/*
 * What stays the same when one bug occurs again. docs/reports.md gives the rules.
 *
 * The hash is made only of what a shrunk core keeps. The match keys recognize the bug in another kind of dump, or in
 * another build. Both are computed from the incident and never read from a file, so a baseline outlives a change of
 * algorithm.
 */
#pragma once

#include "fingerprint/normalize.h"

#include <j9triage/incident.h>
#include <jansson.h>

/* Raise it whenever an incident's text would change. */
constexpr int32_t FINGERPRINT_VERSION = 2;

/* In the order in which they are compared. */
enum match_key : uint8_t {
    KEY_RUN, /* the identity with the pid and time, for an incident that has no other evidence */
    KEY_BUG,
    KEY_CALLER,         /* the culprit, where the JVM failed through its fault */
    KEY_CALLING_METHOD, /* the application's method, where the crash site serves every caller */
    KEY_MESSAGE,
    KEY_SITE,
    KEY_FUNCTION,
    KEY_CULPRIT,
    KEY_ASSERTION,
    KEY_PHASE,
    KEY_METHOD,
    KEY_JAVA_FRAME,
    KEY_OUTLINE,
    KEY_COUNT,
};

struct fingerprint {
    const char *text;     /* what is hashed */
    const char *identity; /* the text, with what a shrunk core or another machine might not show */
    const char *family;   /* the signal, or else the kind of failure */
    const char *keys[KEY_COUNT];
    /* Of the site's module: */
    const char *build_id;
    const char *jdk_build;   /* release and date, if the module is the JDK's */
    uint64_t function_start; /* 0 if unknown */
    bool is_in_jdk;
};

/* Its strings are in the normalizer's arena, or in the incident. */
struct fingerprint compute_fingerprint(struct normalizer *normalizer, const struct j9t_incident *incident);
const char *format_fingerprint_hash(const struct fingerprint *fingerprint, struct arena *arena);
json_t *fingerprint_to_json(const struct fingerprint *fingerprint);

/* Returns the name of the evidence that `a` and `b` are one bug, or nullptr if there is none. */
const char *match_fingerprints(const struct fingerprint *a, const struct fingerprint *b);
/* Whether two fingerprints can match on `key`. The other keys can only tell them apart. */
bool is_identifying_key(enum match_key key);
