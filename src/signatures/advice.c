#include "signatures/advice.h"

#include "model/release_dates.h"
#include "util/text.h"

static const struct {
    const char *name, *first_release;
} options[] = {
#define ANY_RELEASE nullptr
#define OPTION(name, first_release) {name, first_release},
#include "signatures/advised_options.def"
#undef OPTION
#undef ANY_RELEASE
};

static const struct {
    const char *text, *systems;
} commands[] = {
    {"`ulimit ", "Linux macOS AIX z/OS"},
    {"`df ", "Linux macOS AIX z/OS"},
    {"/proc/", "Linux"},
    {"/sys/fs/", "Linux"},
    {"`sysctl ", "Linux"},
    {"`coredumpctl ", "Linux"},
    {"`dmesg", "Linux"},
    {"MALLOC_PERTURB_", "Linux"},
    {" CORE`", "Linux"}, /* j9triage reads no other system's cores */
};

/* Returns nullptr if the line does not apply to `vm`. */
static const char *adapt_line(const char *line, const struct j9t_vm *vm, struct arena *arena)
{
    for (size_t i = 0; vm->os && i < COUNT_OF(commands); i++)
        if (string_contains(line, commands[i].text) && !string_contains(commands[i].systems, vm->os))
            return nullptr;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *release = options[i].first_release;
        if (!release || !string_contains(line, options[i].name) || string_contains(line, release))
            continue;
        const enum j9t_answer is_older = is_older_than_release(vm, release);
        if (is_older == J9T_YES)
            return nullptr;
        if (is_older == J9T_UNKNOWN)
            line = arena_printf(arena, "%s This requires OpenJ9 %s or later.", line, release);
    }
    return line;
}

j9t_texts filter_advice(j9t_texts lines, const struct j9t_vm *vm, struct arena *arena)
{
    j9t_texts filtered = {};
    FOR_EACH(line, lines) {
        const char *adapted = adapt_line(*line, vm, arena);
        if (adapted)
            PUSH(arena, filtered, adapted);
    }
    return filtered;
}
