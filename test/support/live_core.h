/* Real cores of test/native/sample.c, taken as the tests run: through ptrace, or by the qemu that $EMULATOR names. */
#pragma once

#include "dump/dump.h"

enum core_content {
    WHOLE_CORE = 0,
    WITHOUT_CODE = 1,       /* as under the kernel's default coredump_filter */
    WITHOUT_FILE_NOTE = 2,  /* qemu's never have one */
    WITHOUT_TABLES = 4,     /* of a build that has no unwind tables */
    PROGRAM_MOVED_AWAY = 8, /* it is deleted once the core is taken */
};

/* The dump has no VM. `directory` holds the program, as "sample". */
struct live_core {
    struct dump dump;
    char directory[32];
    char *bytes;
    size_t size;
};

void live_core_take(struct live_core *core, const char *way, unsigned content, const struct dump_options *options);
void live_core_deinit(struct live_core *core);

bool is_emulated(void);
/* Where the two builds of the sample are. */
const char *sample_folder(void);
