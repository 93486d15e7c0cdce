/* What a file is, from its first bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A new kind needs a row in recognise.c, and a handler in triage/collect_inputs.c. */
enum content_kind : uint8_t {
    CONTENT_TEXT, /* anything not listed below: it may hold a console log or a javacore */
    CONTENT_EMPTY,
    CONTENT_CORE,
    CONTENT_LIBRARY, /* an ELF program, library or debug file */
    CONTENT_PHD,
    CONTENT_SNAP,
    CONTENT_JIT_DUMP,
    CONTENT_TOP,         /* text that starts with the output of top */
    CONTENT_UNSUPPORTED, /* may hold a crash, and cannot be read: a dump of another platform, or a RAR archive */
    CONTENT_UNRELATED,   /* cannot hold a crash */
    /* Containers of one file: */
    CONTENT_APPORT,
    CONTENT_ZSTD,
    CONTENT_GZIP,
    CONTENT_XZ,
    CONTENT_LZ4,
    CONTENT_BZIP2,
    CONTENT_COMPRESS,
    /* Archives: */
    CONTENT_TAR,
    CONTENT_ZIP,
    CONTENT_7Z,
    CONTENT_KIND_COUNT,
};

/* For sets of kinds. */
#define CONTENT_MASK(kind) (UINT32_C(1) << (kind))

static inline bool is_container(enum content_kind kind)
{
    return kind >= CONTENT_APPORT;
}

static inline bool is_archive(enum content_kind kind)
{
    return kind >= CONTENT_TAR;
}

struct content {
    enum content_kind kind;
    const char *description; /* a noun phrase, such as "a Windows minidump"; nullptr for plain text */
};

struct content recognise_content(const uint8_t *head, size_t size);

/* The names below matter only for a file whose content says nothing: one that is empty, unreadable or overwritten. */

/* Whether only a dump would be named so, as core.20200908.140134.111686.0001.dmp is. */
bool has_dump_name(const char *path);
/* Whether the kernel or a core handler gives such names. Other files have them too, as core.3f2a.js does. */
bool has_core_name(const char *path);
bool has_container_extension(const char *path);
bool has_java_archive_extension(const char *path);
