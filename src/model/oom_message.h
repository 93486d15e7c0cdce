/* The OutOfMemoryError messages of the JVM and the class libraries. An application's message may hold a secret. */
#pragma once

#include "util/arena.h"

/* The exhausted resource. OOM_ARRAY_SIZE is a request that no heap could satisfy. */
enum oom_kind : uint8_t { OOM_UNKNOWN, OOM_HEAP, OOM_NATIVE, OOM_THREAD, OOM_DIRECT_BUFFER, OOM_ARRAY_SIZE };

/*
 * Returns the known message at the start of `text`, in English whatever the JVM's language, and without what follows
 * it. Returns nullptr for any other text, and for nullptr.
 */
const char *parse_oom_message(struct arena *arena, const char *text);

/* Returns the resource that `message` reports as exhausted. `message` may be nullptr. */
enum oom_kind get_oom_kind(const char *message);

/* Returns the name that reports use, or nullptr for OOM_UNKNOWN. */
const char *get_oom_kind_name(enum oom_kind kind);
