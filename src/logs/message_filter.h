/* An allow-list for the text of the JVM's messages, which share their lines with other columns and other programs. */
#pragma once

#include "util/regex.h"

/*
 * Returns the longest prefix of `text` that consists of words that the JVM's English messages use, numbers, masked
 * options, and names of files, classes, methods and functions.
 */
const char *filter_message(struct regex_matcher *matcher, struct arena *arena, const char *text);
