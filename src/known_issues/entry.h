/* One tracker issue, as a line of an index file holds it. docs/known-issues.md describes the members. */
#pragma once

#include "model/mapping.h"

/* In `frames`, for a frame that has no symbol. */
constexpr char UNNAMED_FRAME[] = "?";

/* Identifies the binaries to which a site's offsets belong. */
struct site_build {
    const char *release, *platform;
    struct j9t_number date, java_version;
};

/* What one report shows of a failure. Lists are innermost first. */
struct issue_site {
    struct j9t_assertion assertion; /* its message is the first of `messages` */
    j9t_texts messages;
    const char *signal, *module, *compiling;
    struct j9t_number vm_state, fault_address;
    j9t_texts frames, java_frames;
    j9t_texts offsets; /* "libj9jit29.so+0x5d22d0" */
    struct site_build build;
};

struct issue_fix {
    j9t_texts pulls, commits;
    j9t_texts releases;   /* ascending: the first with the fix, and the first after each gap */
    j9t_texts missing_in; /* the releases in those gaps */
};

struct issue_entry {
    const char *url, *description, *state, *resolution, *component, *workaround;
    struct j9t_number year;
    enum j9t_answer is_user_report;
    j9t_texts releases, platforms, options, duplicates;
    LIST(uint32_t) java_versions;
    struct issue_fix fix;
    LIST(struct issue_site) sites;
};

extern const struct mapping issue_entry_mapping;

/* The stored form, which omits what is unknown or empty. */
json_t *create_entry_json(const struct issue_entry *entry);

/* Whether one of the two is the other, lists it as a duplicate, or shares a duplicate or a fix commit with it. */
bool is_same_bug(const struct issue_entry *a, const struct issue_entry *b);

bool contains_string(j9t_texts list, const char *text);
