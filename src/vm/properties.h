/* What the JVM says of itself. Each gives nullptr, or nothing, if that cannot be read. */
#pragma once

#include "vm/vm.h"

/* A system property as it was at start-up. Those from -D are secrets. */
const char *vm_property(const struct vm *vm, const char *name);
/* "0.51.0". A build that is no release has none. */
const char *vm_release(const struct vm *vm);
const char *vm_java_home(const struct vm *vm);
struct j9t_number vm_java_version(const struct vm *vm);
struct j9t_number vm_build_date(const struct vm *vm);
const char *gc_policy_name(enum gc_policy policy);
/* As given, secrets and all. */
j9t_texts vm_options(const struct vm *vm);
