/* Opens the builder's JVMs with the reader. */
#pragma once

#include "builder/scenes.h"
#include "dump/dump.h"

/* The caller releases the dump. nullptr, with the cause, if the reader refuses the bytes. */
struct dump *dump_of_bytes(const uint8_t *bytes, size_t size, enum vm_need need, struct error *error);
/* Destroys the JVM. It fails the test if the core cannot be opened. */
struct dump *dump_of_jvm(struct jvm *jvm);
/* The incident as `triage` would judge it. It lives in the dump's arena. */
struct j9t_incident *judge_dump(struct dump *dump);

/* nullptr if there is no such finding. */
const struct j9t_finding *finding_of(const struct j9t_incident *incident, const char *id);
/* Whether the summary, the evidence or the advice has the text. */
bool finding_mentions(const struct j9t_finding *finding, const char *text);
bool dump_has_diagnostic(const struct dump *dump, const char *code);
