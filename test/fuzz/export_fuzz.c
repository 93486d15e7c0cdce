/* JSON, CSV, XML and HTML exports: as a file, and line by line. Any other input must come out unchanged. */
#include "logs/exports/reader.h"
#include "support/text_source.h"

static constexpr size_t READ_SIZE = 64 << 10;
/* A first byte of "*" asks for copies of the rest, to reach the limits on lines and buffers. */
static constexpr size_t MAX_REPEATED_SIZE = 300 << 10;

static void read_export(const struct prefilter *prefilter, const char *text, size_t size)
{
    struct text_source source = {{.read = read_text_source}, text, size};
    SCOPED(export_reader_deinit)
    struct export_reader reader = {.decoder.source = &source.source, .selector.prefilter = prefilter};
    SCOPED(byte_buffer_deinit) struct byte_buffer output = {0};
    for (size_t count; (count = export_reader_read(&reader, byte_buffer_reserve(&output, READ_SIZE), READ_SIZE));)
        output.size += count;
    /* Decoding always adds a CR, and a document without a key gives nothing. */
    const bool is_plain = output.size && !reader.decoder.raw && !memchr(output.bytes, '\r', output.size);
    if (source.size || (is_plain && (output.size != size || memcmp(output.bytes, text, size) != 0)))
        abort();
    for (const char *line = text, *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        const struct byte_buffer *decoded = export_reader_decode_line(&reader, line, (size_t)(end - line));
        if (decoded && decoded->size && decoded->bytes[decoded->size - 1] != '\r')
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 2)
        return 0;
    static const char *const keys[] = {"JVMDUMP039I", nullptr};
    struct prefilter prefilter = {};
    prefilter_add_keys(&prefilter, keys);
    SCOPED(byte_buffer_deinit) struct byte_buffer text = {0};
    do
        byte_buffer_append(&text, (const char *)bytes + 1, size - 1);
    while (*bytes == '*' && text.size < MAX_REPEATED_SIZE);
    read_export(&prefilter, text.bytes, text.size);
    return 0;
}
