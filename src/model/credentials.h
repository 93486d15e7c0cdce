/* Credentials inside names that reports otherwise show: applications name threads after URLs, and load jars from them.
 */
#pragma once

#include "util/arena.h"

#include <jansson.h>

#define MASK "***"

struct text_span {
    size_t offset, length;
};
typedef LIST(struct text_span) text_spans;

/*
 * Returns the spans of `text` that may be credentials, in order. Of a URL, only the scheme, the host, the port and
 * plain path segments are known to be harmless. Outside URLs it finds "user:PASSWORD@host.domain" and "password=VALUE".
 */
text_spans find_credentials(struct arena *arena, const char *text);

/* Returns `text` with each such span replaced by MASK, or `text` itself if it has none. nullptr stays nullptr. */
const char *mask_credentials(struct arena *arena, const char *text);

/* Does the same to every string in `value`, in place. Members named `url` are the catalogue's links, and stay. */
void mask_json_credentials(json_t *value);
