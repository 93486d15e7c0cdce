/* Compares a failure with one site of an issue. docs/known-issues.md explains the weights. */
#pragma once

#include "known_issues/lookup.h"
#include "known_issues/site.h"

struct comparison_context {
    struct normalizer *normalizer;
    const struct lookup_result *lookup;
};

struct site_comparison {
    double score;
    /* Nothing tells the two apart: they have the same assertion, or the same innermost frame. */
    bool is_same_site;
    /* And that evidence is complete, and not of a kind that many bugs share. */
    bool is_particular;
    /* It is a stack, which unlike a line number or an offset does not show the age of the build. */
    bool needs_date;
    j9t_texts evidence, differences;
};

struct site_comparison compare_sites(const struct comparison_context *context, const struct issue_site *failure,
                                     const struct issue_site *known);
