#include "util/encoding.h"

#include <errno.h>
#include <string.h>

/* Converted, the raw bytes at most double. */
enum { RAW_SIZE = 32 * 1024, SAMPLE_SIZE = 1024, EBCDIC_SPACE = 0x40 };

static const char *detect_encoding(const unsigned char *bytes, size_t size)
{
    if (size >= 2 && bytes[0] + bytes[1] == 0xff + 0xfe)
        return bytes[0] == 0xff ? "UTF-16LE" : "UTF-16BE";
    size_t zeros[2] = {0}, high = 0, ebcdic_spaces = 0, ascii_spaces = 0;
    size = min_u64(size, SAMPLE_SIZE);
    for (size_t i = 0; i < size; i++) {
        zeros[i % 2] += bytes[i] == 0;
        high += bytes[i] > 0x80;
        ebcdic_spaces += bytes[i] == EBCDIC_SPACE;
        ascii_spaces += bytes[i] == ' ' || bytes[i] == '\n';
    }
    if (max_u64(zeros[0], zeros[1]) > size / 3 && min_u64(zeros[0], zeros[1]) <= size / 50)
        return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
    return high > size / 8 && ebcdic_spaces > size / 50 && !ascii_spaces ? "IBM1047" : nullptr;
}

static size_t convert_raw_bytes(struct decoder *decoder, char *text_ret, size_t size)
{
    char *in = decoder->raw, *out = text_ret;
    size_t left = decoder->raw_size, capacity = size;
    while (iconv(decoder->converter, &in, &left, &out, &capacity) == (size_t)-1 && errno == EILSEQ && capacity) {
        *out++ = '?';
        capacity--;
        in += decoder->unit;
        left -= decoder->unit;
    }
    memmove(decoder->raw, in, left);
    decoder->raw_size = left;
    return size - capacity;
}

/* z/OS ends lines with NL, which iconv would turn into U+0085 and not into a line feed. */
static void fix_ebcdic_line_ends(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->raw_size; i++)
        if (decoder->raw[i] == 0x15)
            decoder->raw[i] = 0x25;
}

size_t decoder_read(struct decoder *decoder, char *text_ret, size_t size)
{
    if (!decoder->has_started) {
        decoder->has_started = true;
        const size_t first = decoder->source->read(decoder->source, text_ret, RAW_SIZE);
        const char *encoding = detect_encoding((const unsigned char *)text_ret, first);
        if (!encoding)
            return first;
        decoder->converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)decoder->converter == -1) {
            decoder->unsupported_encoding = encoding;
            return first;
        }
        decoder->raw = memcpy(xcalloc(RAW_SIZE, 1), text_ret, first);
        decoder->raw_size = first;
        decoder->unit = encoding[0] == 'U' ? 2 : 1;
    }
    if (!decoder->raw)
        return decoder->source->read(decoder->source, text_ret, size);
    decoder->raw_size +=
        decoder->source->read(decoder->source, decoder->raw + decoder->raw_size, RAW_SIZE - decoder->raw_size);
    if (decoder->unit == 1)
        fix_ebcdic_line_ends(decoder);
    return convert_raw_bytes(decoder, text_ret, size);
}

void decoder_deinit(struct decoder *decoder)
{
    if (decoder->raw)
        iconv_close(decoder->converter);
    free(decoder->raw);
}

static size_t read_memory(struct byte_source *source, char *bytes_ret, size_t size)
{
    struct memory_source *memory = (struct memory_source *)source;
    size = min_u64(size, memory->size);
    memcpy(bytes_ret, memory->bytes, size);
    memory->bytes += size;
    memory->size -= size;
    return size;
}

struct memory_source create_memory_source(const char *bytes, size_t size)
{
    return (struct memory_source){{.read = read_memory}, bytes, size};
}

bool decode_text(struct arena *arena, const char **bytes, size_t *size, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (detect_encoding((const unsigned char *)*bytes, *size)) {
        struct memory_source memory = create_memory_source(*bytes, *size);
        SCOPED(decoder_deinit) struct decoder decoder = {.source = &memory.source};
        const size_t capacity = 2 * (*size + RAW_SIZE);
        char *text = ARENA_NEW(arena, char, capacity);
        *bytes = text;
        *size = 0;
        for (size_t count; (count = decoder_read(&decoder, text + *size, capacity - *size));)
            *size += count;
        if (decoder.unsupported_encoding)
            return FAIL(error, ERROR_UNSUPPORTED, "iconv cannot convert from %s on this system",
                        decoder.unsupported_encoding);
    }
    if (*size >= strlen(byte_order_mark) && memcmp(*bytes, byte_order_mark, strlen(byte_order_mark)) == 0) {
        *bytes += strlen(byte_order_mark);
        *size -= strlen(byte_order_mark);
    }
    return true;
}
