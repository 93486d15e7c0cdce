/* The output of `top -H` names no JVM, so it joins those whose javacores have its thread ids at its time. */
#pragma once

#include "model/record.h"

/* Appends a copy of `top` to `records` for each such JVM. Returns false if there is none. */
bool attach_top_record(record_list *records, const struct record *top, struct arena *arena);
