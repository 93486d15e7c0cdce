/* What a shell, the Linux kernel or the Windows event log says of a crash that the JVM could not report itself. */
#pragma once

#include "logs/console.h"

extern const struct line_kind system_line_kinds[];
