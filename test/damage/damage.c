/*
 * damage J9TRIAGE FIRST_SEED RUNS CORE...
 *
 * Damages a copy of a core and runs one command on it, once for each seed. A run may report what it likes, but must
 * end by itself, in time, with one of j9triage's exit statuses; and on a core that is truncated, it must say so.
 */
#include "damage/targets.h"

#include "cli/terminal.h"
#include "core/reader.h"
#include "input/dump_input.h"
#include "model/report_json.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SECONDS_ALLOWED = 60,
    MAX_EDIT_COUNT = 6,
    MAX_WORD_COUNT = 40,
    PAGE = 4096,
    HEADERS = 32 << 10,
    HEAP_REACH = 1 << 20
};

struct edit {
    uint64_t offset, size;
    uint8_t original[8];
};

struct trial {
    const char *program, *path;
    struct arena arena;
    struct dump_input input;
    int copy;   /* a sparse file */
    int report; /* where `triage` writes its JSON */
    LIST(uint64_t) used_pages;
    struct targets targets;
    uint64_t random;
};

static uint64_t choose(struct trial *trial, uint64_t limit)
{
    uint64_t mixed = trial->random += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (mixed ^ mixed >> 31) % limit;
}

static void must(bool succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        _Exit(EXIT_FAILURE);
    }
}

static void restore_from(const struct trial *trial, uint64_t offset)
{
    const struct mapped_file *file = &trial->input.file;
    must(ftruncate(trial->copy, (off_t)file->size) == 0, "ftruncate");
    FOR_EACH(page, trial->used_pages)
        if (*page + PAGE > offset)
            must(pwrite(trial->copy, file->bytes + *page, min_u64(PAGE, file->size - *page), (off_t)*page) > 0,
                 "pwrite");
}

static struct target choose_target(struct trial *trial)
{
    const struct targets *targets = &trial->targets;
    const uint64_t kind = choose(trial, 10);
    if (kind == 0)
        return (struct target){.file_offset = choose(trial, HEADERS / 4) * 4, .size = 4};
    if (kind == 1 && targets->heap_pieces.count) {
        struct target target = targets->heap_pieces.items[choose(trial, targets->heap_pieces.count)];
        target.file_offset += choose(trial, HEAP_REACH / 4) * 4;
        return target;
    }
    const struct target_group *group = &targets->groups.items[choose(trial, targets->groups.count)];
    return group->targets.items[choose(trial, group->targets.count)];
}

static struct edit overwrite(struct trial *trial)
{
    const struct target target = choose_target(trial);
    struct edit edit = {target.file_offset, target.size, {0}};
    if (pread(trial->copy, edit.original, edit.size, (off_t)edit.offset) != (ssize_t)edit.size)
        return (struct edit){0};
    const uint64_t old = decode_integer(edit.original, edit.size, trial->targets.big_endian);
    const uint64_t values[] = {
        0,
        1,
        UINT64_MAX,
        UINT64_MAX >> (65 - 8 * edit.size),
        0x7fffffff,
        0xfffff0, /* huge counts */
        target.earlier_pointer,
        target.earlier_pointer,
        target.earlier_pointer - target.address,
        target.address, /* circles */
        old + 8,
        old - 8,
        old ^ UINT64_C(1) << choose(trial, 8 * edit.size),
        choose(trial, UINT64_MAX),
    };
    const uint64_t value = values[choose(trial, COUNT_OF(values))];
    uint8_t bytes[8];
    for (size_t i = 0; i < edit.size; i++)
        bytes[trial->targets.big_endian ? edit.size - 1 - i : i] = (uint8_t)(value >> 8 * i);
    must(pwrite(trial->copy, bytes, edit.size, (off_t)edit.offset) > 0, "pwrite");
    return edit;
}

/* In these, words are separated by '|'. */
static char *choose_command(struct trial *trial)
{
    const struct targets *at = &trial->targets;
    const char *shell = arena_printf(
        &trial->arena,
        "shell|-c|!gpinfo|-c|!threads stack|-c|!stackslots 0x%" PRIx64 "|-c|!j9vmthread 0x%" PRIx64
        "|-c|!j9object 0x%" PRIx64 "|-c|!j9class 0x%" PRIx64 "|-c|!j9statics 0x%" PRIx64 "|-c|!j9vtables 0x%" PRIx64
        "|-c|!dumpromclass name:demo/Shop"
        "|-c|!monitors "
        "object|-c|deadlock|-c|!vthreads|-c|!classloaderssummary|-c|!dumpallregions|-c|!nativememinfo|-c|info thread *",
        at->some_thread, at->some_thread, at->some_object, at->some_class, at->some_class, at->some_class);
    const char *const commands[] = {
        "triage",
        "triage",
        "triage|--format|json",
        "triage|--format|html",
        "triage|--include-sensitive",
        "threads",
        "threads|--format|json",
        "classes",
        "trace",
        "layout|export",
        "memory",
        "heap|histogram",
        "heap|check",
        "heap|suspects",
        "heap|export|--output|/dev/null",
        "shrink|--output|/dev/null",
        shell,
        shell,
        arena_printf(&trial->arena, "heap|path|CORE|0x%" PRIx64, at->some_object),
    };
    const char *command = commands[choose(trial, COUNT_OF(commands))];
    if (starts_with(command, "triage"))
        command = arena_printf(&trial->arena, "%s|--output|json=/dev/fd/%d", command, trial->report);
    return arena_printf(&trial->arena, string_contains(command, "CORE") ? "%s" : "%s|CORE", command);
}

[[noreturn]] static void become_command(struct trial *trial, char *command, int output)
{
    char *words[MAX_WORD_COUNT] = {(char *)trial->program};
    for (size_t count = 1; command && count < MAX_WORD_COUNT - 1; count++) {
        words[count] = strsep(&command, "|");
        if (string_equals(words[count], "CORE"))
            words[count] = arena_printf(&trial->arena, "/proc/self/fd/%d", trial->copy);
    }
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    alarm(SECONDS_ALLOWED);
    execv(trial->program, words);
    _Exit(EXIT_FAILURE + 100);
}

static bool says(const struct mapped_file *output, const char *text)
{
    return output->size && memmem(output->bytes, output->size, text, strlen(text));
}

/* `triage` outlives its child processes, so only its report shows that one crashed or timed out. */
static bool has_failed_child(const struct trial *trial)
{
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    struct error error;
    must(mapped_file_from_descriptor(&file, trial->report, &error), "mmap");
    json_auto_t *report = json_read_bytes((const char *)file.bytes, file.size, &error);
    JSON_EACH(input, json_get_path(report, "failed_inputs"))
        if (json_string_equals(input, "code", get_error_code_name(ERROR_INTERNAL)) ||
            json_string_equals(input, "code", get_error_code_name(ERROR_TIMEOUT)))
            return true;
    return false;
}

/* Returns what is wrong with the run, or nullptr. */
static const char *run_command(struct trial *trial, const char *command, bool is_cut)
{
    const int descriptor = memfd_create("output", 0);
    must(ftruncate(trial->report, 0) == 0, "ftruncate");
    const pid_t child = fork();
    must(descriptor >= 0 && child >= 0, "fork");
    if (child == 0)
        become_command(trial, arena_strdup(&trial->arena, command), descriptor);
    int status;
    SCOPED(mapped_file_close) struct mapped_file output = {0};
    struct error error;
    must(waitpid(child, &status, 0) == child && mapped_file_from_descriptor(&output, descriptor, &error), "waitpid");
    close(descriptor);
    if (says(&output, "Sanitizer") || says(&output, "runtime error:"))
        return "a sanitizer report";
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM ? "a hang" : "a crash";
    if (has_failed_child(trial) || says(&output, "j9triage: " OUT_OF_MEMORY_MESSAGE "\n"))
        return "a crash, a hang or a runaway allocation inside it";
    if (WEXITSTATUS(status) > STATUS_NOT_ANALYSED)
        return "a wrong exit status";
    const bool refuses_anyway = WEXITSTATUS(status) == STATUS_NOT_ANALYSED && says(&output, "shrunk");
    return is_cut && !says(&output, "truncated") && !refuses_anyway ? "no mention of the truncation" : nullptr;
}

static void keep_evidence(struct trial *trial, uint64_t seed)
{
    const char *folder = getenv("DAMAGE_KEEP");
    const int kept = folder ? creat(arena_printf(&trial->arena, "%s/%" PRIu64 ".core", folder, seed), 0600) : -1;
    const off_t size = lseek(trial->copy, 0, SEEK_END);
    uint8_t page[PAGE];
    for (off_t at = 0; kept >= 0 && (at = lseek(trial->copy, at, SEEK_DATA)) >= 0; at += PAGE)
        must(pwrite(kept, page, (size_t)pread(trial->copy, page, PAGE, at), at) > 0, "pwrite");
    if (kept >= 0)
        must(ftruncate(kept, size) == 0 && close(kept) == 0, "close");
}

static bool run_seed(struct trial *trial, uint64_t seed)
{
    trial->random = seed;
    const bool is_cut = choose(trial, 8) == 0;
    struct edit edits[MAX_EDIT_COUNT] = {0};
    /* Most of a core is empty pages, so cut among the others. The last ones may be section headers. */
    const uint64_t cut =
        min_u64(trial->used_pages.items[choose(trial, trial->used_pages.count * 9 / 10)] + 4 + choose(trial, PAGE),
                trial->input.file.size - 1);
    if (is_cut)
        must(ftruncate(trial->copy, (off_t)cut) == 0, "ftruncate");
    for (size_t i = 0, count = is_cut ? 0 : 1 + choose(trial, MAX_EDIT_COUNT); i < count; i++)
        edits[i] = overwrite(trial);
    const char *command = choose_command(trial);
    const char *fault = run_command(trial, command, is_cut);
    if (fault) {
        printf("FAIL seed %" PRIu64 " of %s: %s in %.60s\n", seed, trial->path, fault, command);
        fflush(stdout);
        keep_evidence(trial, seed);
    }
    if (is_cut)
        restore_from(trial, cut);
    for (size_t i = MAX_EDIT_COUNT; i-- > 0;)
        must(pwrite(trial->copy, edits[i].original, edits[i].size, (off_t)edits[i].offset) >= 0, "pwrite");
    return !fault;
}

static bool prepare(struct trial *trial, struct error *error)
{
    if (!dump_input_open(&trial->input, trial->path, CONTENT_MASK(CONTENT_CORE), error))
        return false;
    static const uint8_t zeros[PAGE];
    const struct mapped_file *file = &trial->input.file;
    for (uint64_t page = 0; page < file->size; page += PAGE)
        if (memcmp(file->bytes + page, zeros, min_u64(PAGE, file->size - page)) != 0)
            PUSH(&trial->arena, trial->used_pages, page);
    trial->copy = memfd_create("core", 0);
    trial->report = memfd_create("report", 0);
    restore_from(trial, 0);
    return trial->used_pages.items && find_targets(&trial->targets, trial->copy, &trial->arena, error);
}

int main(int count, char **words)
{
    enum { FIRST_CORE = 4 };
    if (count <= FIRST_CORE) {
        fputs("usage: damage J9TRIAGE FIRST_SEED RUNS CORE...\n", stderr);
        return EXIT_FAILURE;
    }
    const uint64_t first = strtoull(words[2], nullptr, 10), runs = strtoull(words[3], nullptr, 10);
    const uint64_t cores = (uint64_t)count - FIRST_CORE;
    uint64_t passed = 0;
    for (uint64_t core = 0; core < cores; core++) {
        struct trial trial = {.program = words[1], .path = words[FIRST_CORE + core]};
        struct error error = {ERROR_NOT_FOUND, "no page is in use"};
        if (!prepare(&trial, &error)) {
            fprintf(stderr, "%s: %s\n", trial.path, error.message);
            _Exit(EXIT_FAILURE);
        }
        for (uint64_t run = core; run < runs; run += cores)
            passed += run_seed(&trial, first + run);
        close(trial.copy);
        close(trial.report);
        dump_input_close(&trial.input);
        arena_deinit(&trial.arena);
    }
    printf("damage: %" PRIu64 " passed, %" PRIu64 " failed\n", passed, runs - passed);
    return passed == runs ? EXIT_SUCCESS : EXIT_FAILURE;
}
