/*
 * The state that the files of this directory share while they select the bytes to keep.
 *
 * A byte is kept for one of three reasons: it is a field of a structure that is known to hold metadata; a walker read
 * it during a walk that succeeded; or the analysis read it, and its value cannot be application data.
 */
#pragma once

#include "dump/dump.h"
#include "shrink/selection.h"
#include "vm/threads.h"

/* Starts as {0}, but for `dump`, `core`, `vm` and `arena`. */
struct shrink_context {
    struct read_observer observer; /* first, so that the callback can cast it to the context */
    struct dump *dump;
    struct core *core;
    struct vm *vm; /* nullptr if it is missing from the core */
    struct arena *arena;
    struct selection selection;
    struct core notes;                  /* what the output's notes will say */
    struct j9t_number fault_address;    /* if it may be shown */
    const struct j9t_incident *verdict; /* on the original, once there is one */
    byte_ranges reads;                  /* since start_recording */
    byte_ranges candidates;             /* reads that are kept only if their values are not sensitive */
    struct string_map plans;            /* of structures, by type */
    struct map classes, classes_with_fields, classes_with_members, methods, objects; /* already kept */
};

void shrink_context_deinit(struct shrink_context *context);
/* Each does nothing unless all the bytes are in the core. */
void keep_bytes(struct shrink_context *context, enum part part, uint64_t address, uint64_t size);
void keep_c_string(struct shrink_context *context, enum part part, uint64_t address);
/* Replaces the C string at `address` with `text`, truncated to the original's length. */
void rewrite_c_string(struct shrink_context *context, enum part part, uint64_t address, const char *text);
/* Returns nullptr unless the string is terminated, and shorter than 64 KiB. It is not copied, and may be any bytes. */
const char *peek_c_string(const struct shrink_context *context, uint64_t address);

/* Recordings do not nest. A walker's caches hide its reads, so only the first call of such a walker shows them. */
void start_recording(struct shrink_context *context);
/* The list is valid until the next recording starts. */
byte_ranges stop_recording(struct shrink_context *context);
/* Stops recording. Keeps the recorded ranges if `walk_succeeded`; otherwise adds them to `candidates`. */
void keep_recording(struct shrink_context *context, enum part part, bool walk_succeeded);
/* Stops recording, and keeps every recorded byte. For readers that validate their text. */
void keep_recorded_text(struct shrink_context *context, enum part part);

/* Whether the word is four or more characters, and no address. */
bool is_text_word(const struct shrink_context *context, uint64_t word);
/* Whether the address is in such a word, as it is where a string has overrun a structure. */
bool is_inside_text(const struct shrink_context *context, uint64_t address);
