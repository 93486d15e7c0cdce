#pragma once

#include "shell/classes.h"

/* "heap #1 - name: Generational@7f3c0009a960" */
const char *heap_title(struct shell *shell);
/* Says which region and object hold the address. False if that cannot be found out. */
bool explain_heap_address(struct shell *shell, uint64_t address);
/* The instances of exactly these classes. It fails if the heap was not all walked, and gives what it found anyway. */
bool collect_instances(struct shell *shell, const class_matches *classes, address_list *objects_ret);
