#pragma once

#include "dump/dump.h"

struct address_meaning {
    enum j9t_target target;
    const char
        *description; /* "class demo/Logger"; nullptr for J9T_TARGET_NOTHING. It never shows an object's contents. */
};

/* What an address points to. It looks at that address only, and walks no heap. */
struct address_meaning lookup_address(struct dump *dump, uint64_t address);
