/* What the catalogue's plugins learn from a core that a log cannot tell them. */
#include "support/suite.h"
#include "support/synthetic.h"

#include <signal.h>

/* A library whose code has `bytes` at offset 0x100, among no-operation instructions. Returns their address. */
static uint64_t add_code(struct jvm *jvm, const char *bytes, size_t size)
{
    static const char *const no_operations[CPU_COUNT] = {
        [CPU_X86_64] = "\x90\x90\x90\x90",
        [CPU_AARCH64] = "\x1f\x20\x03\xd5",
        [CPU_PPC64LE] = "\0\0\0\x60",
        [CPU_S390X] = "\x07\x07\x07\x07",
    };
    const uint64_t start = jvm_add_library(jvm, "/srv/libcodec.so") + LIBRARY_CODE;
    struct image_mapping *code = jvm->image.mappings;
    while (code->address != start)
        code++;
    code->bytes = xcalloc(1, code->size);
    for (size_t offset = 0; offset < code->size; offset += 4)
        memcpy(code->bytes + offset, no_operations[jvm->options.cpu], 4);
    memcpy(code->bytes + 0x100, bytes, size);
    return start + 0x100;
}

static struct dump *dump_on_signal(struct jvm *jvm, struct signal_state signal, uint64_t pc)
{
    signal.registers[jvm->image.cpu->pc] = pc;
    signal.registers[jvm->image.cpu->sp] = jvm_native_stack_top(jvm, jvm->main_thread) - 512;
    jvm_dump_on_signal(jvm, jvm->main_thread, &signal);
    return dump_of_jvm(jvm);
}

START_TEST(illegal_instruction_is_classified_by_its_bytes)
{
    static const struct {
        enum target_cpu cpu;
        const char *bytes;
        size_t size;
        const char *reason, *evidence;
    } cases[] = {
        {CPU_X86_64, "\x62\xf1\x7c\x48\x10\x07", 6, "AVX-512", "is: vmovups"},
        {CPU_X86_64, "\x0f\x0b", 2, "is a trap", "is: ud2"},
        {CPU_X86_64, "\x06\x62", 2, "may lack", "SIGILL"},
        {CPU_AARCH64, "\0\0\0\0", 4, "are zeros", "is: udf #0"},
        {CPU_AARCH64, "\xe0\xe3\x18\x25", 4, "may lack", "bytes are e0e31825"},
        {CPU_PPC64LE, "\0\0\0\0", 4, "are zeros", "bytes are 00000000"},
        {CPU_S390X, "\0\0", 2, "are zeros", "bytes are 0000"},
        {CPU_S390X, "\xa7\xf4\0\x01", 4, "is a trap", "is: j "},
        {CPU_S390X, "\xff\x12\x34\x56\0\0", 6, "may lack", "bytes are ff1234560000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jvm *jvm = play_scene("healthy", (struct jvm_options){.cpu = cases[i].cpu});
        const uint64_t address = add_code(jvm, cases[i].bytes, cases[i].size);
        const uint64_t pc = address + (cases[i].cpu == CPU_S390X ? cases[i].size : 0);
        SCOPED(dump_release)
        struct dump *dump = dump_on_signal(jvm, (struct signal_state){SIGILL, ILL_ILLOPC, address, {0}}, pc);
        const struct j9t_finding *finding = finding_of(judge_dump(dump), "illegal-instruction");
        ck_assert(finding && finding->role == J9T_CAUSE);
        ck_assert_msg(finding_mentions(finding, cases[i].reason), "case %zu lacks its reason", i);
        ck_assert_msg(finding_mentions(finding, cases[i].evidence), "case %zu lacks its evidence", i);
        ck_assert(!finding_mentions(finding, "(unknown)"));
    }
}
END_TEST

START_TEST(breakpoint_before_the_pc_is_the_current_instruction)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    const uint64_t address = add_code(jvm, "\xcc", 1);
    SCOPED(dump_release)
    struct dump *dump = dump_on_signal(jvm, (struct signal_state){.number = SIGTRAP, .code = SI_KERNEL}, address + 1);
    const j9t_instructions code = judge_dump(dump)->failure.fault_code;
    ck_assert_uint_gt(code.count, 0);
    FOR_EACH(instruction, code)
        ck_assert(instruction->is_current == (instruction->address == address));
}
END_TEST

START_TEST(wild_jump_on_s390x_is_recognized_from_the_fault_page)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){.cpu = CPU_S390X});
    SCOPED(dump_release)
    struct dump *dump = dump_on_signal(jvm, (struct signal_state){SIGSEGV, SEGV_MAPERR, 0x1234000, {0}}, 0x1234560);
    ck_assert_int_eq(judge_dump(dump)->failure.access, J9T_ACCESS_EXECUTE);
}
END_TEST

START_TEST(avx512_advice_fits_the_release)
{
    static const struct {
        const char *release;
        bool has_option, has_variable;
    } cases[] = {{"0.46.0", false, false}, {"0.49.0", false, true}, {"0.51.0", true, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jvm *jvm = play_scene("healthy", (struct jvm_options){.release = cases[i].release});
        const uint64_t method = jvm_method(jvm, jvm_find_class(jvm, "demo/Shop"), 0);
        const struct compiled_frame frame = jvm_push_compiled(jvm, jvm->main_thread, method, method);
        image_put(&jvm->image, frame.pc, 4, 0x487cf162);
        struct signal_state signal = {.number = SIGILL, .code = ILL_ILLOPN, .address = frame.pc};
        signal.registers[jvm->image.cpu->pc] = frame.pc;
        signal.registers[jvm->image.cpu->sp] = frame.sp;
        jvm_dump_on_signal(jvm, jvm->main_thread, &signal);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        const struct j9t_finding *finding = finding_of(judge_dump(dump), "illegal-instruction");
        ck_assert_int_eq(finding_mentions(finding, "-Xjit:disableAVX512"), cases[i].has_option);
        ck_assert_int_eq(finding_mentions(finding, "TR_DisableAVX512"), cases[i].has_variable);
    }
}
END_TEST

static const struct j9t_finding *analyze_tags(struct dump **dump_ret, uint32_t header_eyecatcher,
                                              uint32_t footer_eyecatcher)
{
    enum { TAG_SIZE = 24, BLOCK_SIZE = 61, FOOTER_AT = TAG_SIZE + 64 };
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    define_shape(&jvm->shapes, "J9MemTag allocSize:UDATA callSite:U8* sumCheck:U32 eyeCatcher:U32");
    define_shape(&jvm->shapes, "OMRPortLibrary portGlobals:void*");
    define_shape(&jvm->shapes, "OMRPortLibraryGlobalData corruptedMemoryBlock:void*");
    const uint64_t port = jvm_new(jvm, "OMRPortLibrary"), globals = jvm_new(jvm, "OMRPortLibraryGlobalData");
    const uint64_t header = jvm_alloc(jvm, FOOTER_AT + TAG_SIZE, 8);
    jvm_set(jvm, jvm->vm, "J9JavaVM.portLibrary", port);
    jvm_set(jvm, port, "OMRPortLibrary.portGlobals", globals);
    jvm_set(jvm, globals, "OMRPortLibraryGlobalData.corruptedMemoryBlock", header + TAG_SIZE);
    jvm_set(jvm, header, "J9MemTag.eyeCatcher", header_eyecatcher);
    jvm_set(jvm, header, "J9MemTag.allocSize", BLOCK_SIZE);
    jvm_set(jvm, header, "J9MemTag.callSite", jvm_c_string(jvm, "/src/zip.c:12"));
    jvm_set(jvm, header + FOOTER_AT, "J9MemTag.eyeCatcher", footer_eyecatcher);
    jvm_trace_assertion(jvm, jvm->main_thread, 1, "omrmemtag.c", 145, "((memoryCorruptionDetected))");
    jvm_dump_on_event(jvm, jvm->main_thread, EVENT_ASSERT, 0);
    *dump_ret = dump_of_jvm(jvm);
    const struct j9t_finding *finding = finding_of(judge_dump(*dump_ret), "port-memory-tag-corruption");
    ck_assert(finding && finding->role == J9T_CAUSE);
    return finding;
}

START_TEST(memory_tags_distinguish_overrun_from_double_free)
{
    SCOPED(dump_release) struct dump *overrun = nullptr;
    SCOPED(dump_release) struct dump *freed = nullptr;
    SCOPED(dump_release) struct dump *whole = nullptr;
    ck_assert(finding_mentions(analyze_tags(&overrun, 0xb1234567, 0x41414141),
                               "has 61 bytes, and was allocated at zip.c:12. The tag after it is overwritten"));
    ck_assert(finding_mentions(analyze_tags(&freed, 0xbadbad67, 0xbadbad21), "had been freed already"));
    ck_assert(finding_mentions(analyze_tags(&whole, 0xb1234567, 0xb7654321), "Both eyecatchers are intact"));
}
END_TEST

START_TEST(undeliverable_signal_at_the_bottom_of_the_stack_is_an_overflow)
{
    for (uint64_t free_size = 0; free_size <= 8192; free_size += 8192) {
        struct jvm *jvm = play_scene("healthy", (struct jvm_options){});
        struct signal_state signal = {.number = SIGSEGV, .code = SI_KERNEL};
        signal.registers[jvm->image.cpu->pc] = add_code(jvm, "\x90", 1);
        signal.registers[jvm->image.cpu->sp] =
            jvm_native_stack_top(jvm, jvm->main_thread) + 256 - JVM_NATIVE_STACK_SIZE + free_size;
        jvm_dumped_by_kernel(jvm, jvm->main_thread, &signal);
        SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
        ck_assert_int_eq(judge_dump(dump)->failure.native_stack_exhausted, free_size ? J9T_NO : J9T_YES);
    }
}
END_TEST

SUITE("native crashes", undeliverable_signal_at_the_bottom_of_the_stack_is_an_overflow, avx512_advice_fits_the_release,
      illegal_instruction_is_classified_by_its_bytes, breakpoint_before_the_pc_is_the_current_instruction,
      wild_jump_on_s390x_is_recognized_from_the_fault_page, memory_tags_distinguish_overrun_from_double_free)
