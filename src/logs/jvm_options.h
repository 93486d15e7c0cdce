/* What a JVM's options and library names in a javacore say of it. */
#pragma once

#include "model/record.h"

/* Adds the option, masked unless secrets are wanted, and the collector, heap limit or agent that it names. */
void add_jvm_option(struct arena *arena, struct j9t_vm *vm, const char *option, bool include_sensitive);

/* The JVM lists a library without the platform's prefix and suffix, unless it was loaded by its full name. */
void add_library(struct arena *arena, struct j9t_vm *vm, const char *path, bool is_agent);
