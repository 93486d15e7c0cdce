/*
 * The input is a library as it lies in memory, then a stack, then a byte that picks the CPU and two for the pc.
 * The seeds are one small library of two functions, built for each CPU.
 */
#include "core/signals.h"
#include "native/disassemble.h"
#include "native/unwind.h"

#include <libelf.h>

enum { BASE = 0x100000, STACK = 0x7f0000, STACK_SIZE = 1024, TAIL = 3 };

static void explore(struct native *native, const struct core *core, uint64_t pc, struct arena *arena)
{
    struct registers registers = {0};
    for (size_t i = 0; i < core->cpu->register_count; i++)
        set_register(&registers, i, STACK + 16);
    set_register(&registers, core->cpu->sp, STACK);
    set_register(&registers, core->cpu->pc, pc);
    native_unwind(native, &registers, (struct java_stack_range){0});
    native_unwind(native, &registers, (struct java_stack_range){STACK, STACK + STACK_SIZE / 2});
    disassemble_around(native, pc, 4, 4, arena);
    struct signal_frame frame;
    if (find_signal_frame(core, &registers, &frame))
        signal_frame_access(core, frame.ucontext);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        uint16_t machine;
        bool big_endian;
    } cpus[] = {{EM_X86_64, false}, {EM_AARCH64, false}, {EM_PPC64, false}, {EM_PPC64, true}, {EM_S390, true}};
    if (size <= STACK_SIZE + TAIL)
        return 0;
    const size_t library_size = size - STACK_SIZE - TAIL;
    const uint8_t *tail = data + size - TAIL;
    const size_t cpu = tail[0] % COUNT_OF(cpus);
    struct segment segments[] = {{BASE, library_size, library_size, library_size, 0, PF_R | PF_X},
                                 {STACK, STACK_SIZE, STACK_SIZE, STACK_SIZE, library_size, PF_R | PF_W}};
    struct extent extents[] = {{BASE, library_size, data}, {STACK, STACK_SIZE, data + library_size}};
    struct file_mapping mapping = {BASE, BASE + library_size, 0, "libfuzzed.so"};
    const struct core core = {
        .cpu = cpu_find(cpus[cpu].machine, cpus[cpu].big_endian),
        .big_endian = cpus[cpu].big_endian,
        .segments = {segments, COUNT_OF(segments)},
        .extents = {extents, COUNT_OF(extents)},
        .mappings = {&mapping, 1},
    };
    elf_version(EV_CURRENT);
    SCOPED(arena_deinit) struct arena arena = {0};
    struct diagnostics diagnostics = {.arena = &arena};
    struct native *native = native_create(&core, &(struct native_options){0}, &diagnostics);
    explore(native, &core, BASE + decode_integer(tail + 1, 2, false), &arena);
    native_destroy(native);
    return 0;
}
