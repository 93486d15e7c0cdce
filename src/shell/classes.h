/* How the shell's commands name classes and methods. */
#pragma once

#include "shell/shell.h"
#include "vm/methods.h"

typedef LIST(const struct java_class *) class_matches;
typedef LIST(const struct java_method *) method_matches;

/* Dots do for slashes, an array is "[I" or "int[]", and * matches anything. */
class_matches classes_matching(struct shell *shell, const char *pattern);
/* By [CLASS.]NAME[SIGNATURE]. */
method_matches methods_matching(struct shell *shell, const char *pattern);
/* By an address or a pattern. Empty, with the cause in the shell, if there are none. */
class_matches classes_named_by(struct shell *shell, const char *word);
/* Fails if the list of classes could not all be read, so that a search may have missed some. */
bool check_class_list(struct shell *shell);
/* Fails if the class's fields cannot be trusted. */
bool check_fields(struct shell *shell, const struct java_class *class, const struct class_fields *fields);
