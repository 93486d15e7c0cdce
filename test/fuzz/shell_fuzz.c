/*
 * The input is lines for the shell, which are run and completed on a made-up JVM. No file is written.
 * A line "=ADDRESS VALUE", in hex, damages that word of its memory first.
 */
#include "shell/complete.h"
#include "support/synthetic.h"

enum { MAX_LINE_COUNT = 32 };

static void damage(const struct dump *dump, const char *line)
{
    char *rest;
    const uint64_t address = strtoull(line, &rest, 16), value = strtoull(rest, nullptr, 16);
    const struct extent *extent = core_extent_at(&dump->core, address);
    if (extent && extent->size - (address - extent->address) >= sizeof value)
        memcpy((uint8_t *)extent->bytes + (address - extent->address), &value, sizeof value);
}

/* Whatever the dump and the line hold, nothing may reach the terminal that could steer it. */
static ssize_t check_output(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    for (size_t i = 0; i < size; i++)
        if ((uint8_t)bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\t')
            abort();
    return (ssize_t)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(dump_release)
    struct dump *dump = dump_of_jvm(play_scene(size % 2 ? "bad-receiver" : "deadlock", (struct jvm_options){0}));
    SCOPED(arena_deinit) struct arena arena = {0};
    struct shell shell = {.dump = dump, .vm = dump->vm};
    FILE *out = fopencookie(nullptr, "w", (cookie_io_functions_t){.write = check_output});
    char *rest, *line = strtok_r(arena_strndup(&arena, (const char *)data, size), "\n", &rest);
    for (int count = 0; line && count < MAX_LINE_COUNT; count++, line = strtok_r(nullptr, "\n", &rest)) {
        if (*line == '=') {
            damage(dump, line + 1);
            continue;
        }
        shell_run_line(&shell, line, out);
        complete_line(&shell, line, &arena);
    }
    fclose(out);
    return 0;
}
