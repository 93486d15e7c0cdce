#include "input/archive_stream.h"

#include "util/arena.h"
#include "util/lazy_library.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

static constexpr size_t FILE_BLOCK_SIZE = 32 << 10;

static size_t fail_with_archive_error(struct archive_stream *archive)
{
    return stream_fail(&archive->stream, ERROR_CORRUPT, "the %s data is truncated, corrupt or encrypted (%s)",
                       archive->content.description,
                       LIBARCHIVE(archive_error_string)(archive->archive) ?: "unexpected end of file");
}

static la_ssize_t read_source(struct archive *, void *context, const void **bytes_ret)
{
    struct archive_stream *archive = context;
    *bytes_ret = archive->buffer;
    return (la_ssize_t)stream_read(archive->stream.source, archive->buffer, sizeof archive->buffer);
}

/* archive_read_data would discard the blocks that it had copied before an error. */
static size_t read_entry(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    struct archive_stream *archive = (struct archive_stream *)stream;
    while (archive->position >= archive->block_end) {
        if (archive->is_last_block)
            return 0;
        const void *block = nullptr;
        size_t size = 0;
        la_int64_t offset = 0;
        const int result = LIBARCHIVE(archive_read_data_block)(archive->archive, &block, &size, &offset);
        if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
            return fail_with_archive_error(archive);
        archive->is_last_block = result == ARCHIVE_EOF;
        archive->block = block;
        archive->block_start = offset > 0 ? (uint64_t)offset : 0;
        archive->block_end = archive->block_start + (archive->is_last_block ? 0 : size);
    }
    const bool is_hole = archive->position < archive->block_start;
    const size_t size = min_u64(capacity, (is_hole ? archive->block_start : archive->block_end) - archive->position);
    if (is_hole)
        memset(bytes_ret, 0, size);
    else
        memcpy(bytes_ret, archive->block + (archive->position - archive->block_start), size);
    archive->position += size;
    return size;
}

/* Any result but ARCHIVE_OK means that libarchive would run an external program. */
static int enable_format(struct archive *handle, enum content_kind kind)
{
    static const char *const enablers[CONTENT_KIND_COUNT] = {
        [CONTENT_XZ] = "archive_read_support_filter_xz",
        [CONTENT_LZ4] = "archive_read_support_filter_lz4",
        [CONTENT_BZIP2] = "archive_read_support_filter_bzip2",
        [CONTENT_COMPRESS] = "archive_read_support_filter_compress",
        [CONTENT_TAR] = "archive_read_support_format_tar",
        [CONTENT_ZIP] = "archive_read_support_format_zip",
        [CONTENT_7Z] = "archive_read_support_format_7zip",
    };
    if (!is_archive(kind)) {
        LIBARCHIVE(archive_read_support_format_raw)(handle);
        LIBARCHIVE(archive_read_support_format_empty)(handle);
    }
    const int result = ((int (*)(struct archive *))find_library_function(SONAME_archive, enablers[kind]))(handle);
    if (result != ARCHIVE_OK || kind != CONTENT_TAR)
        return result;
    return LIBARCHIVE(archive_read_set_format_option)(handle, "tar", "read_concatenated_archives", "1");
}

static int open_source(struct archive_stream *archive, struct archive_source source)
{
    if (source.stream)
        return LIBARCHIVE(archive_read_open)(archive->archive, archive, nullptr, read_source, nullptr);
    if (source.mapping)
        return LIBARCHIVE(archive_read_open_memory)(archive->archive, source.mapping->bytes, source.mapping->size);
    lseek(source.descriptor, 0, SEEK_SET);
    return LIBARCHIVE(archive_read_open_fd)(archive->archive, source.descriptor, FILE_BLOCK_SIZE);
}

struct archive_stream *archive_stream_create(struct archive_source source, struct content content,
                                             struct read_limits *limits)
{
    struct archive_stream *archive = xreallocarray(nullptr, 1, sizeof *archive);
    archive->stream = (struct stream){.source = source.stream, .limits = limits};
    archive->archive = LIBARCHIVE(archive_read_new)();
    archive->content = content;
    if (!archive->archive)
        stream_fail(&archive->stream, ERROR_LIMIT_EXCEEDED, "out of memory");
    else if (enable_format(archive->archive, content.kind) != ARCHIVE_OK || open_source(archive, source) != ARCHIVE_OK)
        fail_with_archive_error(archive);
    else if (!is_archive(content.kind) && LIBARCHIVE(archive_filter_code)(archive->archive, 0) == ARCHIVE_FILTER_NONE)
        stream_fail(&archive->stream, ERROR_CORRUPT, "the %s header is truncated or corrupt", content.description);
    else
        archive->stream.produce = read_entry;
    return archive;
}

void archive_stream_destroy(struct archive_stream *archive)
{
    LIBARCHIVE(archive_read_free)(archive->archive);
    free(archive);
}

/* libarchive accepts a tar file that ends between two entries, without the blocks of zeros that mark its end. */
static bool lacks_end_marker(const struct archive_stream *archive)
{
    return archive->content.kind == CONTENT_TAR && LIBARCHIVE(archive_filter_bytes)(archive->archive, 0) ==
                                                       LIBARCHIVE(archive_read_header_position)(archive->archive);
}

const char *archive_stream_next(struct archive_stream *archive, bool *is_file_ret)
{
    struct stream *stream = &archive->stream;
    if (!stream->produce)
        return nullptr;
    *stream = (struct stream){.produce = read_entry, .source = stream->source, .limits = stream->limits};
    archive->position = archive->block_start = archive->block_end = 0;
    archive->is_last_block = false;
    struct archive_entry *entry;
    const int result = LIBARCHIVE(archive_read_next_header)(archive->archive, &entry);
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
        if (result != ARCHIVE_EOF || lacks_end_marker(archive) || (stream->source && stream_get_error(stream->source)))
            fail_with_archive_error(archive);
        return nullptr;
    }
    *is_file_ret = LIBARCHIVE(archive_entry_filetype)(entry) == AE_IFREG && !LIBARCHIVE(archive_entry_hardlink)(entry);
    return LIBARCHIVE(archive_entry_pathname)(entry) ?: "(an entry whose name cannot be decoded)";
}
