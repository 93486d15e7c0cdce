/* What can be said about any assertion of the JVM, from its tracepoint and its condition. */
#pragma once

#include <j9triage/incident.h>

struct jvm_component {
    const char *name;        /* "gc" */
    const char *description; /* "the garbage collector" */
};

/* `tracepoint` is an id such as "j9mm.107". Both members are nullptr if it is unknown or nullptr. */
struct jvm_component get_tracepoint_component(const char *tracepoint);

/* Uses the condition and the file name where the tracepoint is missing. */
struct jvm_component get_assertion_component(const struct j9t_assertion *assertion);

/* Completes the sentence "The assertion checks that ...", or returns nullptr. */
const char *describe_assertion_condition(const char *condition);
