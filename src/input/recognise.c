#include "input/recognise.h"

#include "model/archived_file.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

#define USE_JAVACORE "; only 64-bit Linux cores can be read, so give the JVM's javacore or console log instead"
#define BYTES(literal) literal, sizeof(literal) - 1

static const struct magic {
    size_t offset;
    const char *bytes;
    size_t size;
    struct content content;
} magics[] = {
    {0, BYTES("\x28\xb5\x2f\xfd"), {CONTENT_ZSTD, "zstd"}},
    {1, BYTES("\x2a\x4d\x18"), {CONTENT_ZSTD, "zstd"}}, /* a skippable frame, as pzstd starts with */
    {0, BYTES("\x1f\x8b\x08"), {CONTENT_GZIP, "gzip"}},
    {0, BYTES("\3757zXZ\0"), {CONTENT_XZ, "xz"}},
    {0, BYTES("\x04\x22\x4d\x18"), {CONTENT_LZ4, "lz4"}},
    {0, BYTES("\x02\x21\x4c\x18"), {CONTENT_LZ4, "lz4"}},
    {4, BYTES("1AY&SY"), {CONTENT_BZIP2, "bzip2"}},
    {0, BYTES("\x1f\x9d"), {CONTENT_COMPRESS, "compress"}},
    {257, BYTES("ustar"), {CONTENT_TAR, "tar"}},
    {0, BYTES("PK\3\4"), {CONTENT_ZIP, "zip"}},
    {0, BYTES("PK\5\6"), {CONTENT_ZIP, "zip"}},
    {0, BYTES("UTTH"), {CONTENT_SNAP, "a Snap trace"}},
    {0, BYTES("\xe4\xe3\xe3\xc8"), {CONTENT_UNSUPPORTED, "a z/OS Snap trace; give the JVM's javacore instead"}},
    {0, BYTES("MDMP"), {CONTENT_UNSUPPORTED, "a Windows minidump" USE_JAVACORE}},
    {4, BYTES("\x0f\xee\xdd\xb1"), {CONTENT_UNSUPPORTED, "an AIX core" USE_JAVACORE}},
    {4, BYTES("\x0f\xee\xdd\xb2"), {CONTENT_UNSUPPORTED, "an AIX core" USE_JAVACORE}},
    {0, BYTES("\xc4\xd9\xf1\x40"), {CONTENT_UNSUPPORTED, "a z/OS dump" USE_JAVACORE}},
    {0, BYTES("\xc4\xd9\xf2\x40"), {CONTENT_UNSUPPORTED, "a z/OS dump" USE_JAVACORE}},
    {0, BYTES("ProblemType: "), {CONTENT_APPORT, "Apport"}},
    {0, BYTES("7z\xbc\xaf\x27\x1c"), {CONTENT_7Z, "7z"}},
    {0, BYTES("Rar!\x1a\x07"), {CONTENT_UNSUPPORTED, "a RAR archive; extract it first"}},
    {0, BYTES("MSCF\0\0\0\0"), {CONTENT_UNSUPPORTED, "a CAB archive; extract it first"}},
    {0, BYTES("LZIP\1"), {CONTENT_UNSUPPORTED, "lzip data; decompress it first"}},
    {0, BYTES("\x89LZO\0"), {CONTENT_UNSUPPORTED, "lzop data; decompress it first"}},
    {0, BYTES("\x5d\0\0\x80\0"), {CONTENT_UNSUPPORTED, "lzma data; decompress it first"}},
    {2, BYTES("portable heap dump"), {CONTENT_PHD, "a portable heap dump (PHD)"}},
    {0, BYTES("JAVA PROFILE 1."), {CONTENT_UNRELATED, "an HPROF heap dump"}},
    {0, BYTES("\xca\xfe\xba\xbe"), {CONTENT_UNRELATED, "a Java class file or a macOS program"}},
    {0, BYTES("\xda\xda\xfe\xca"), {CONTENT_UNRELATED, "a JDK's module image"}},
    {0, BYTES("JM\1\0"), {CONTENT_UNRELATED, "a Java module"}},
    {0, BYTES("MZ\x90\0"), {CONTENT_UNRELATED, "a Windows program or library"}},
    {0, BYTES("!<arch>\n"), {CONTENT_UNRELATED, "a static library or a Debian package"}},
    {0, BYTES("\x89PNG"), {CONTENT_UNRELATED, "an image"}},
};

static bool has_bytes(const uint8_t *head, size_t size, size_t offset, const char *bytes, size_t count)
{
    return size >= offset + count && memcmp(head + offset, bytes, count) == 0;
}

static struct content recognise_elf(const uint8_t *head, size_t size)
{
    const size_t type_offset = offsetof(Elf64_Ehdr, e_type);
    if (size >= type_offset + 2 && head[type_offset + (head[EI_DATA] == ELFDATA2MSB)] != ET_CORE)
        return (struct content){CONTENT_LIBRARY, "an ELF program or library, not a core"};
    if (size > EI_CLASS && head[EI_CLASS] == ELFCLASS32)
        return (struct content){CONTENT_UNSUPPORTED, "a 32-bit core" USE_JAVACORE};
    return (struct content){CONTENT_CORE, "a core"};
}

static struct content recognise_mach_o(const uint8_t *head, size_t size)
{
    if (has_bytes(head, size, 12, BYTES("\4\0\0\0")))
        return (struct content){CONTENT_UNSUPPORTED, "a macOS core" USE_JAVACORE};
    return (struct content){CONTENT_UNRELATED, "a macOS program or library"};
}

static bool contains_text(const uint8_t *head, size_t size, const char *text)
{
    return memmem(head, size, text, strlen(text)) != nullptr;
}

static struct content recognise_text(const uint8_t *head, size_t size)
{
    if (head[0] == '<' && contains_text(head, min_u64(size, 256), "<jitDump>"))
        return (struct content){CONTENT_JIT_DUMP, "a JIT dump; give the core, the javacore or the console log"};
    if (contains_text(head, size, "top - ") && contains_text(head, size, " load average") &&
        contains_text(head, size, "%CPU"))
        return (struct content){CONTENT_TOP,
                                "the output of top without a javacore that has its thread ids and its time"};
    /* A version line, and then the templates, among them those of every assertion. */
    if (has_bytes(head, size, 0, BYTES("5.")) && contains_text(head, min_u64(size, 64), " Trc_"))
        return (struct content){CONTENT_UNRELATED, "a JDK's trace format file; give it with --jdk"};
    /* These stay text: a build's log may start with one JVM's output and go on to another's. */
    if (contains_text(head, size, "A fatal error has been detected by the Java Runtime Environment") ||
        contains_text(head, size, "There is insufficient memory for the Java Runtime Environment"))
        return (struct content){CONTENT_TEXT, "a HotSpot crash log (hs_err), not OpenJ9's"};
    if (memchr(head, 0, size))
        return (struct content){CONTENT_TEXT, "binary data of an unknown format"};
    return (struct content){CONTENT_TEXT, nullptr};
}

struct content recognise_content(const uint8_t *head, size_t size)
{
    if (!size)
        return (struct content){CONTENT_EMPTY, "an empty file"};
    if (has_bytes(head, size, 0, BYTES(ELFMAG)))
        return recognise_elf(head, size);
    if (has_bytes(head, size, 1, BYTES("\xfa\xed\xfe")))
        return recognise_mach_o(head, size);
    for (const struct magic *magic = magics; magic < magics + COUNT_OF(magics); magic++)
        if (has_bytes(head, size, magic->offset, magic->bytes, magic->size))
            return magic->content;
    return recognise_text(head, size);
}

/* `pattern` may use ksh's @(A|B). */
static bool matches_name(const char *path, const char *pattern)
{
    return fnmatch(pattern, get_entry_base_name(path), FNM_EXTMATCH) == 0;
}

#define COMPRESSION_EXTENSIONS "zst|gz|xz|lz4|bz2|Z"

bool has_dump_name(const char *path)
{
    return matches_name(path, "@(core*.dmp|javacore*.txt|Snap*.trc|heapdump*.phd)?(.@(" COMPRESSION_EXTENSIONS "))");
}

bool has_core_name(const char *path)
{
    return matches_name(path, "core@(.|[.-]java[.-])[0-9]*") ||
           matches_name(path, "?(*.)core?(.@(" COMPRESSION_EXTENSIONS "))");
}

bool has_container_extension(const char *path)
{
    return matches_name(path, "*.@(" COMPRESSION_EXTENSIONS "|tar|tgz|zip|7z)");
}

bool has_java_archive_extension(const char *path)
{
    return matches_name(path, "*.@(jar|war|ear|rar|aar|hpi|jpi|sym)");
}
