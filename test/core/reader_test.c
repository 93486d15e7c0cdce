#include "core/reader.h"
#include "support/suite.h"
#include "support/synthetic.h"
#include "util/text.h"

static struct buffer small_core(void)
{
    struct image image = {.cpu = facts_of_cpu(CPU_S390X), .program = "sleep"};
    image_map(&image, 0x1000, 0x1000, true);
    image_map(&image, 0x2000, 0x1000, false);
    image_map(&image, 0x5000, 0x2000, true)->path = "/bin/sleep";
    image_put(&image, 0x1ff8, 8, 0x0102030405060708);
    const struct buffer core = image_to_core(&image);
    image_deinit(&image);
    return core;
}

START_TEST(absent_memory_is_never_zero)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    struct diagnostics diagnostics = {.arena = &arena};
    const struct buffer file = small_core();
    struct core core;
    struct error error;
    ck_assert(core_init(&core, file.bytes, file.size - 0x800, &diagnostics, &error));
    static const struct {
        uint64_t address;
        enum read_status status;
    } reads[] = {{0x1ff8, READ_OK},
                 {0x1ffc, READ_NOT_DUMPED},
                 {0x4000, READ_UNMAPPED},
                 {0x67f8, READ_OK},
                 {0x67fc, READ_CUT_OFF}};
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        struct reader reader = reader_of(&core);
        const uint64_t value = read_u64(&reader, reads[i].address);
        ck_assert_int_eq(reader.status, reads[i].status);
        ck_assert_uint_eq(value, i == 0 ? 0x0102030405060708 : 0);
    }
    ck_assert_uint_eq(core.missing_bytes, 0x800);
    ck_assert(string_contains(diagnostics.list.items[0].message, "2.0 KiB of its 12.0 KiB are missing"));
    free(file.bytes);
}
END_TEST

static void assert_refused(const uint8_t *bytes, size_t size, const char *cause)
{
    struct error error;
    ck_assert_ptr_null(dump_of_bytes(bytes, size, VM_OPTIONAL, &error));
    ck_assert_msg(string_contains(error.message, cause), "%s", error.message);
}

START_TEST(what_is_no_openj9_core_is_named)
{
    const struct buffer file = small_core();
    assert_refused(nullptr, 0, "empty");
    assert_refused((const uint8_t *)"hello", 5, "not an ELF core");
    assert_refused(file.bytes, 100, "truncated after 100 bytes");
    assert_refused(file.bytes, file.size, "a core of sleep, which is not an OpenJ9 JVM");
    memcpy(memmem(file.bytes, file.size, "/bin/sleep", 10), "/libjvm.so", 10);
    assert_refused(file.bytes, file.size, "HotSpot");
    file.bytes[EI_CLASS] = ELFCLASS32;
    assert_refused(file.bytes, file.size, "32-bit");
    free(file.bytes);
}
END_TEST

START_TEST(more_than_65535_segments)
{
    enum { SEGMENTS = 70000 };
    const struct cpu_facts *cpu = facts_of_cpu(CPU_X86_64);
    const uint64_t data = sizeof(Elf64_Ehdr) + SEGMENTS * sizeof(Elf64_Phdr);
    struct buffer file = {0};
    add_elf_header(&file, cpu, ET_CORE, PN_XNUM);
    for (uint64_t i = 0; i < SEGMENTS; i++)
        add_program_header(&file, cpu, &(Elf64_Phdr){PT_LOAD, PF_R, data + i * 8, 0x10000 + i * 0x2000, 0, 8, 8, 1});
    for (uint64_t i = 0; i < SEGMENTS; i++)
        buffer_add_integer(&file, 8, i, false);
    const uint64_t section_at = file.size;
    buffer_add_integer(&file, offsetof(Elf64_Shdr, sh_info), 0, false);
    buffer_add_integer(&file, sizeof(Elf64_Shdr) - offsetof(Elf64_Shdr, sh_info), SEGMENTS, false);
    for (size_t i = 0; i < 8; i++)
        file.bytes[offsetof(Elf64_Ehdr, e_shoff) + i] = (uint8_t)(section_at >> 8 * i);
    /* The count is in the last bytes of the file, which are the first to be cut off. */
    for (size_t cut = 0; cut <= sizeof(Elf64_Shdr); cut += sizeof(Elf64_Shdr)) {
        SCOPED(arena_deinit) struct arena arena = {0};
        struct core core;
        struct error error;
        ck_assert(core_init(&core, file.bytes, file.size - cut, &(struct diagnostics){.arena = &arena}, &error));
        struct reader reader = reader_of(&core);
        ck_assert_uint_eq(read_u64(&reader, 0x10000 + (SEGMENTS - 1) * UINT64_C(0x2000)), SEGMENTS - 1);
    }
    free(file.bytes);
}
END_TEST

SUITE("core reader", absent_memory_is_never_zero, what_is_no_openj9_core_is_named, more_than_65535_segments)
