/* The identity of a JVM build, from the version strings in a core, a javacore, a Snap trace or a console log. */
#pragma once

#include "util/arena.h"

#include <j9triage/incident.h>

/* Orders OpenJ9 releases such as "0.9.0" and "0.24.0", as strcmp does. */
int compare_releases(const char *a, const char *b);

/*
 * Returns the release in "openj9-0.51.0", "21.0.12+7-openj9-0.60.0" or "v0.51.0-release-31cf553", anywhere in `text`.
 * Returns nullptr for a milestone or a release candidate, which may lack the release's fixes, and for nullptr.
 */
const char *parse_release(struct arena *arena, const char *text);

/*
 * Fills the unknown members of `vm` that `text` states: release, java_version, os, arch, compressed_references and
 * build_date. `text` is the VM's line of `java -version`, java.vm.info or 1CIJAVAVERSION, and may be nullptr.
 */
void parse_version_line(struct arena *arena, const char *text, struct j9t_vm *vm);
