#include "support/live_core.h"

#include "native/native.h"
#include "util/text.h"

#include <check.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

struct area {
    uint64_t start, end, offset;
    uint32_t flags;
    const char *path; /* or nullptr */
};
typedef LIST(struct area) area_list;

bool is_emulated(void)
{
    return getenv("EMULATOR");
}

const char *sample_folder(void)
{
    static char directory[4096];
    ck_assert_int_gt(readlink("/proc/self/exe", directory, sizeof directory - 1), 0);
    *strrchr(directory, '/') = '\0';
    return getenv("SAMPLES") ?: directory;
}

static void copy_file(const char *from, FILE *to)
{
    struct mapped_file file = {0};
    struct error error;
    ck_assert_msg(mapped_file_open(&file, from, &error), "%s: %s", from, error.message);
    fwrite(file.bytes, 1, file.size, to);
    mapped_file_close(&file);
}

static area_list read_areas(struct arena *arena, pid_t child)
{
    area_list areas = {0};
    FILE *maps = fopen(arena_printf(arena, "/proc/%d/maps", child), "re");
    ck_assert_ptr_nonnull(maps);
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        char *at;
        struct area area = {.start = strtoull(line, &at, 16)};
        area.end = strtoull(at + 1, &at, 16);
        area.flags = (at[1] == 'r' ? PF_R : 0U) | (at[2] == 'w' ? PF_W : 0U) | (at[3] == 'x' ? PF_X : 0U);
        area.offset = strtoull(at + 5, &at, 16);
        at = strchr(at, '/');
        area.path = at ? arena_strndup(arena, at, strcspn(at, "\n")) : nullptr;
        PUSH(arena, areas, area);
    }
    fclose(maps);
    return areas;
}

static void write_note(FILE *out, uint32_t type, const void *content, size_t size)
{
    fwrite(&(Elf64_Nhdr){sizeof "CORE", (uint32_t)size, type}, sizeof(Elf64_Nhdr), 1, out);
    fwrite("CORE\0\0\0", 8, 1, out);
    fwrite(content, 1, size, out);
    fwrite("\0\0\0", 1, -size % 4, out);
}

static void write_file_note(FILE *out, const area_list *areas)
{
    char *content;
    size_t size;
    FILE *note = open_memstream(&content, &size);
    uint64_t count = 0;
    FOR_EACH(area, *areas)
        count += area->path != nullptr;
    fwrite((uint64_t[]){count, 1}, 8, 2, note);
    FOR_EACH(area, *areas)
        if (area->path)
            fwrite((uint64_t[]){area->start, area->end, area->offset}, 8, 3, note);
    FOR_EACH(area, *areas)
        if (area->path)
            fwrite(area->path, 1, strlen(area->path) + 1, note);
    fclose(note);
    write_note(out, NT_FILE, content, size);
    free(content);
}

static void write_thread_notes(FILE *out, pid_t child)
{
    struct elf_prstatus status = {.pr_pid = child};
    siginfo_t signal;
    ck_assert_int_eq(ptrace(PTRACE_GETSIGINFO, child, 0, &signal), 0);
    ck_assert_int_eq(ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){status.pr_reg, sizeof status.pr_reg}),
                     0);
    status.pr_cursig = (short)signal.si_signo;
    write_note(out, NT_PRSTATUS, &status, sizeof status);
    write_note(out, NT_SIGINFO, &signal, sizeof signal);
}

static uint64_t write_memory(FILE *out, int memory, const struct area *area, unsigned content)
{
    uint64_t size = area->end - area->start;
    if (content & WITHOUT_CODE && area->path && !(area->flags & PF_W))
        size = area->offset ? 0 : 4096;
    char *bytes = xcalloc(size, 1);
    const ssize_t got = pread(memory, bytes, size, (off_t)area->start);
    size = got > 0 ? fwrite(bytes, 1, (size_t)got, out) : 0;
    free(bytes);
    return size;
}

static void dump_traced(struct live_core *core, pid_t child, const char *program, unsigned content)
{
    struct arena *arena = &core->dump.arena;
    const area_list areas = read_areas(arena, child);
    const size_t head_size = sizeof(Elf64_Ehdr) + (areas.count + 1) * sizeof(Elf64_Phdr);
    Elf64_Ehdr *header = arena_alloc(arena, head_size, 1);
    Elf64_Phdr *segment = (Elf64_Phdr *)(header + 1);
    FILE *out = open_memstream(&core->bytes, &core->size);
    fwrite(header, head_size, 1, out);
    write_thread_notes(out, child);
    if (!(content & WITHOUT_FILE_NOTE))
        write_file_note(out, &areas);
    *segment++ = (Elf64_Phdr){.p_type = PT_NOTE, .p_offset = head_size, .p_filesz = (size_t)ftell(out) - head_size};
    while (ftell(out) % 4096)
        fputc(0, out);
    const int memory = open(arena_printf(arena, "/proc/%d/mem", child), O_RDONLY | O_CLOEXEC);
    FOR_EACH(area, areas) {
        *segment =
            (Elf64_Phdr){PT_LOAD, area->flags, (uint64_t)ftell(out), area->start, .p_memsz = area->end - area->start};
        segment++->p_filesz = write_memory(out, memory, area, content);
    }
    close(memory);
    fclose(out);
    FILE *file = fopen(program, "re");
    ck_assert(file && fread(header, sizeof *header, 1, file) == 1);
    fclose(file);
    header->e_type = ET_CORE;
    header->e_phoff = sizeof *header;
    header->e_phnum = (uint16_t)(areas.count + 1);
    memcpy(core->bytes, header, head_size);
}

static pid_t start(const struct live_core *core, const char *program, const char *way)
{
    const pid_t child = fork();
    if (child)
        return child;
    const char *emulator = getenv("EMULATOR");
    struct rlimit limit;
    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = emulator ? limit.rlim_max : 0;
    setrlimit(RLIMIT_CORE, &limit);
    if (chdir(core->directory) != 0 || !freopen("/dev/null", "w", stderr))
        _exit(1);
    if (emulator)
        /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the test's makefile names the emulator. */
        execlp(emulator, emulator, "-s", "2097152", program, way, nullptr);
    else if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
        execl(program, program, way, nullptr);
    _exit(1);
}

static void take_by_ptrace(struct live_core *core, const char *program, const char *way, unsigned content)
{
    const pid_t child = start(core, program, way);
    int status;
    /* It stops at exec, then at each signal. A handler gets the first. */
    for (int stop = 0; stop < (string_contains(way, "handler") ? 3 : 2); stop++) {
        if (stop)
            ptrace(PTRACE_CONT, child, 0, stop == 1 ? 0L : (long)SIGSEGV);
        ck_assert_msg(waitpid(child, &status, 0) == child && WIFSTOPPED(status), "the sample cannot be traced");
    }
    dump_traced(core, child, program, content);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
}

static void take_by_emulator(struct live_core *core, const char *program, const char *way)
{
    waitpid(start(core, program, way), nullptr, 0);
    glob_t found;
    ck_assert_msg(glob(arena_printf(&core->dump.arena, "%s/qemu_*.core", core->directory), 0, nullptr, &found) == 0,
                  "qemu wrote no core");
    FILE *out = open_memstream(&core->bytes, &core->size);
    copy_file(found.gl_pathv[0], out);
    fclose(out);
    globfree(&found);
}

void live_core_take(struct live_core *core, const char *way, unsigned content, const struct dump_options *options)
{
    *core = (struct live_core){.directory = "/tmp/j9triage-test-XXXXXX", .dump.options = *options};
    struct dump *dump = &core->dump;
    dump->diagnostics.arena = &dump->arena;
    ck_assert_ptr_nonnull(mkdtemp(core->directory));
    const char *program = arena_printf(&dump->arena, "%s/sample", core->directory);
    FILE *copy = fopen(program, "we");
    if (!copy || chmod(program, 0700) != 0)
        abort();
    copy_file(arena_printf(&dump->arena, "%s/%s", sample_folder(), content & WITHOUT_TABLES ? "bare/sample" : "sample"),
              copy);
    fclose(copy);
    if (is_emulated())
        take_by_emulator(core, program, way);
    else
        take_by_ptrace(core, program, way, content);
    if (content & PROGRAM_MOVED_AWAY)
        unlink(program);
    struct error error;
    ck_assert_msg(core_init(&dump->core, (uint8_t *)core->bytes, core->size, &dump->diagnostics, &error), "%s",
                  error.message);
    const struct native_options places = {options->sysroot, options->jdk, options->archived_files};
    dump->native = native_create(&dump->core, &places, &dump->diagnostics);
}

void live_core_deinit(struct live_core *core)
{
    glob_t found = {0};
    glob(arena_printf(&core->dump.arena, "%s/*", core->directory), 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    rmdir(core->directory);
    native_destroy(core->dump.native);
    arena_deinit(&core->dump.arena);
    free(core->bytes);
}
