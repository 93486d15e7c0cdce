/* Classifies a native library by its path, so that cores and logs of every platform agree. */
#pragma once

#include <j9triage/incident.h>

/* `path` may be a bare file name, which is then classified by name alone. `java_home` may be nullptr. */
enum j9t_owner get_library_owner(const char *path, const char *java_home);

/* Whether it is libffi, JNA's dispatcher or the like, which only forward calls. `path` may be nullptr. */
bool is_ffi_library(const char *path);
