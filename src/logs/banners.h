/* The output of `java -version`, which identifies the build that failed. */
#pragma once

#include "logs/console.h"

extern const struct line_kind banner_line_kinds[];

/* Fills the VM of each record from the banner of its build, wherever that stands, unless several could be. */
void apply_banners(const struct console *console, const record_list *records);
