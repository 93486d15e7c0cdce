/* A program that dies in the way that its argument names, for real cores on every CPU. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Built with -fno-optimize-sibling-calls, so that each of these has a frame. */
#define FRAME __attribute__((noinline))

typedef int step(void);

static int *volatile nowhere = (int *)24;    // NOLINT(performance-no-int-to-ptr)
static step *volatile wild = (step *)0x1230; // NOLINT(performance-no-int-to-ptr)
static volatile int counter;

FRAME int read_nowhere(void)
{
    return *nowhere + counter; /* the tests expect this on line 18 */
}

FRAME int write_nowhere(void)
{
    *nowhere = 1;
    return 0;
}

FRAME int call_wild(void)
{
#if defined(__powerpc64__) && _CALL_ELF == 1
    static void *volatile descriptor[3];
    descriptor[0] = (void *)wild;
    return ((step *)descriptor)() + 1;
#else
    return wild() + 1;
#endif
}

FRAME int free_twice(void)
{
    void *volatile block = malloc(24);
    free(block);
    free(block); // NOLINT(clang-analyzer-unix.Malloc)
    return 0;
}

FRAME int descend(int depth) // NOLINT(misc-no-recursion)
{
    const int below = depth ? descend(depth - 1) : read_nowhere();
    counter++;
    return below;
}

FRAME int recurse(void)
{
    return descend(5000);
}

/* Leaves return addresses where the next call's frame will be. */
FRAME int litter(int depth) // NOLINT(misc-no-recursion)
{
    const int below = depth ? litter(depth - 1) : 0;
    counter++;
    return below;
}

/* Its frame also covers what binding strcmp left, however many vector registers the loader had to save. */
FRAME int read_under_litter(void)
{
    volatile char unused[4096];
    unused[counter & 1] = 0;
    return read_nowhere() + unused[0];
}

FRAME void on_signal(int number)
{
    counter += number + write_nowhere();
}

FRAME void on_signal_with_info(int number, siginfo_t *info, void *context)
{
    counter += number + (info != context) + write_nowhere();
}

FRAME int fail_in_handler(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND}, NULL);
    return read_nowhere() + 1;
}

FRAME int fail_in_info_handler(void)
{
    const int flags = (int)SA_RESETHAND | SA_SIGINFO;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_signal_with_info, .sa_flags = flags}, NULL);
    return read_nowhere() + 1;
}

/* x86-64 only: mov eax, 0x5ec2e7; call rdi; ret */
FRAME int call_from_generated_code(void)
{
    static const unsigned char code[] = {0x90, 0x90, 0xb8, 0xe7, 0xc2, 0x5e, 0x00, 0xff, 0xd7, 0xc3};
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): this imitates a JIT's code cache. */
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return ((int (*)(step *))memcpy(page, code, sizeof code))(read_nowhere) + 1;
}

#ifdef __s390x__
/* Two ways in which OpenJ9's assembly calls C: with a computed return address, and from a frame without tables. */
__asm__(".text\n"
        "jump_with_link: .cfi_startproc\n"
        "stmg %r14,%r15,112(%r15); .cfi_offset 14,-48; .cfi_offset 15,-40\n"
        "aghi %r15,-160; .cfi_def_cfa_offset 320\n"
        "larl %r14,0f; br %r2\n"
        "0: lmg %r14,%r15,272(%r15); br %r14; .cfi_endproc\n"
        "call_without_tables: stmg %r2,%r15,16(%r15); aghi %r15,-4096; basr %r14,%r2\n"
        "lmg %r14,%r15,4208(%r15); br %r14\n"
        ".globl call_exported; .type call_exported,@function\n"
        "call_exported: stmg %r2,%r15,16(%r15); aghi %r15,-4096; basr %r14,%r2\n"
        "lmg %r14,%r15,4208(%r15); br %r14; .size call_exported,.-call_exported\n");
int call_exported(step *callee);
int jump_with_link(step *callee);
int call_without_tables(step *callee);

FRAME int call_with_computed_return(void)
{
    return jump_with_link(read_nowhere) + 1;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME static int leave_stale_frames(int depth)
{
    const int below = depth ? leave_stale_frames(depth - 1) : 0;
    counter++;
    return below;
}

/* Removes the loader's frames, whose code qemu omits from its cores. */
FRAME static void clear_stack(void)
{
    volatile char bytes[8192];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

FRAME int call_through_assembly(void)
{
    clear_stack();
    leave_stale_frames(40);
    return call_without_tables(read_nowhere) + 1;
}

/* Nothing rules out the stale frame of an indirect call, except a better candidate above it. */
FRAME static int leave_indirect_frames(int depth)
{
    int (*volatile self)(int) = leave_indirect_frames;
    return depth ? self(depth - 1) + 1 : 0;
}

FRAME int call_over_indirect_frames(void)
{
    leave_indirect_frames(40);
    return call_exported(read_nowhere) + 1;
}
#endif

#ifdef __aarch64__
/* Like OpenJ9's entry to the interpreter, it saves a frame record without linking it into the chain. */
__asm__(".text\n"
        "call_without_record: sub sp,sp,#1024; stp x29,x30,[sp,#336]; blr x0\n"
        "ldp x29,x30,[sp,#336]; add sp,sp,#1024; ret\n");
int call_without_record(step *callee);

FRAME int call_through_assembly(void)
{
    litter(40);
    return call_without_record(read_nowhere) + 1;
}
#endif

static step *volatile chosen;

FRAME static int hidden(void)
{
    litter(40);
    return chosen() + 1;
}

FRAME void *run(void *result)
{
    *(int *)result = hidden();
    return result;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        step *function;
    } ways[] = {
        {"read", read_nowhere},
        {"write", write_nowhere},
        {"wild", call_wild},
        {"abort", free_twice},
        {"recursion", recurse},
        {"litter", read_under_litter},
        {"handler", fail_in_handler},
        {"info-handler", fail_in_info_handler},
        {"generated", call_from_generated_code},
#if defined(__s390x__) || defined(__aarch64__)
        {"assembly", call_through_assembly},
#endif
#ifdef __s390x__
        {"computed-return", call_with_computed_return},
        {"indirect", call_over_indirect_frames},
#endif
    };
    for (size_t i = 0; count > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(arguments[1], ways[i].name) == 0)
            chosen = ways[i].function;
    int result = 1;
    if (chosen)
        run(&result);
    return result;
}
