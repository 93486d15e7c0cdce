/* Names and source lines for the `library+offset` frames of a log or javacore, from the JDK's own files. */
#pragma once

#include "native/native.h"

/*
 * A text has no build IDs. A JDK counts as the one that crashed if its build date is the JVM's, and its code has a call
 * instruction before each return address of the stack. Otherwise the frames stay as they are, with a diagnostic.
 */
void symbolize_text_frames(struct j9t_incident *incident, const struct native_options *options, struct arena *arena);
