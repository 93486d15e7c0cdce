/* Makes index entries from the JSON of `gh issue list --json`, by reading each body and comment as a console log. */
#pragma once

#include "logs/log_reader.h"
#include "util/map.h"

#include <stdio.h>

#define IMPORTED_FIELDS "url,title,state,createdAt,body,comments"

/* Starts with `lines` set, and the rest zero. */
struct issue_import {
    FILE *lines;        /* receives a line for each issue that shows a failure */
    size_t issue_count; /* that were read */
    size_t entry_count;
    struct map seen_urls;
};

void issue_import_deinit(struct issue_import *import);

/* Of several issues with one URL, the first is kept. */
[[nodiscard]] bool import_issues(struct issue_import *import, struct byte_source *source, struct error *error);
