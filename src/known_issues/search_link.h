#pragma once

#include "known_issues/site.h"

/*
 * Returns the URL of a search of OpenJ9's tracker for the most distinctive evidence of `site`, or nullptr if it has
 * none. The terms are the JVM's own names, never those of the application's code.
 */
const char *create_search_link(struct normalizer *normalizer, const struct j9t_incident *incident,
                               const struct issue_site *site);
