/* The host's side of plugin.h: the state of one signature while it examines one incident. */
#pragma once

#include "dump/dump.h"

#include <j9triage/plugin.h>

struct signature_context {
    struct j9t_context context; /* first, so that the host's functions find the rest */
    struct dump *dump;          /* or nullptr */
    struct arena *arena;
    struct j9t_finding finding;  /* it has a summary once the signature has reported */
    uint32_t heap_evidence_mask; /* a bit for each requested enum j9t_heap_evidence */
};

struct signature_context create_signature_context(const struct j9t_incident *incident, struct dump *dump,
                                                  struct arena *arena);

static inline struct signature_context *get_signature_context(struct j9t_context *context)
{
    return (struct signature_context *)context;
}

extern const struct j9t_core plugin_core_services;
