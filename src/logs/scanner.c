#include "logs/scanner.h"

#include "util/parallel.h"

#include <string.h>

enum {
    READ_SIZE = 128 * 1024,
    BUFFER_SIZE = READ_SIZE + MAX_LINE_LENGTH,
    LOOK_BEHIND = 4096, /* for what is printed just before a failure, such as an abort message */
    LINES_BEHIND = 16,
    LINES_AHEAD = 128,
    MAX_WINDOW_SIZE = 1 << 20,
    MIN_UNMATCHED_READ_COUNT = 8, /* after so many without a key, more such text is likely */
    SCAN_BLOCK_COUNT = 512,
    BLOCK_OVERLAP = 64, /* longer than any key */
};

void scanner_init(struct scanner *scanner, struct byte_source *source, const struct prefilter *prefilter)
{
    *scanner = (struct scanner){.prefilter = prefilter,
                                .reader = {.decoder.source = source, .selector.prefilter = prefilter},
                                .line_number = 1};
    scanner->at = scanner->end = scanner->buffer = xreallocarray(nullptr, BUFFER_SIZE, 1);
}

void scanner_deinit(struct scanner *scanner)
{
    export_reader_deinit(&scanner->reader);
    free(scanner->buffer);
}

/* Keeps what follows `at`, which is less than the longest line. */
static bool refill(struct scanner *scanner)
{
    if (scanner->has_ended)
        return false;
    const size_t kept = (size_t)(scanner->end - scanner->at);
    char *fresh = scanner->buffer + MAX_LINE_LENGTH;
    scanner->at = memmove(fresh - kept, scanner->at, kept);
    const size_t size = export_reader_read(&scanner->reader, fresh, READ_SIZE);
    scanner->end = fresh + size;
    scanner->has_ended = size == 0;
    return size != 0;
}

static uint64_t count_line_feeds(const char *at, const char *end)
{
    typedef unsigned char lanes __attribute__((vector_size(16)));
    enum { BLOCK = 4 * sizeof(lanes), ROUND = 32 * BLOCK }; /* a lane counts up to 255 */
    uint64_t count = 0;
    for (; end - at >= ROUND; at += ROUND) {
        lanes sums = {0};
        for (size_t i = 0; i < ROUND; i += BLOCK) {
            lanes block[4];
            memcpy(block, at + i, sizeof block);
            sums -= (lanes)((block[0] == '\n') + (block[1] == '\n') + (block[2] == '\n') + (block[3] == '\n'));
        }
        for (size_t i = 0; i < sizeof sums; i++)
            count += sums[i];
    }
    for (; at < end; at++)
        count += *at == '\n';
    return count;
}

/* Moves on to some lines before `position`. */
static void skip_to_before(struct scanner *scanner, const char *position)
{
    const char *limit = position - min_u64((size_t)(position - scanner->at), LOOK_BEHIND);
    for (size_t lines = 0; position > limit && lines <= LINES_BEHIND; lines++) {
        const char *line_feed = memrchr(limit, '\n', (size_t)(position - limit));
        position = line_feed ? line_feed + (lines == LINES_BEHIND) : limit;
    }
    scanner->line_number += count_line_feeds(scanner->at, position);
    scanner->at = position;
}

struct block_scan {
    const struct scanner *scanner;
    char *buffers[MAX_WORKER_COUNT];
    uint32_t line_feeds[SCAN_BLOCK_COUNT];
    bool has_no_match[SCAN_BLOCK_COUNT];
    _Atomic bool has_ended;
};

static void scan_block(void *context, size_t block, size_t worker)
{
    enum { SIZE = BLOCK_OVERLAP + READ_SIZE };
    struct block_scan *block_scan = context;
    if (block_scan->has_ended)
        return;
    if (!block_scan->buffers[worker])
        block_scan->buffers[worker] = xreallocarray(nullptr, SIZE, 1);
    char *text = block_scan->buffers[worker];
    struct byte_source *source = block_scan->scanner->reader.decoder.source;
    block_scan->has_no_match[block] =
        source->look_ahead(source, (int64_t)block * READ_SIZE - BLOCK_OVERLAP, text, SIZE) == SIZE &&
        !prefilter_find(block_scan->scanner->prefilter, text, text + SIZE) &&
        memchr(text + BLOCK_OVERLAP, '\n', READ_SIZE); /* a long JSON line has to be read from its start */
    if (block_scan->has_no_match[block])
        block_scan->line_feeds[block] = (uint32_t)count_line_feeds(text + BLOCK_OVERLAP, text + SIZE);
    else
        block_scan->has_ended = true;
}

/* Searches ahead on every CPU. The last block without a key is left to be read, for the lines before one. */
static bool skip_unmatched_blocks(struct scanner *scanner)
{
    if (!export_reader_can_skip(&scanner->reader))
        return false;
    struct block_scan block_scan = {.scanner = scanner};
    run_in_parallel(SCAN_BLOCK_COUNT, scan_block, &block_scan);
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        free(block_scan.buffers[i]);
    size_t count = 0;
    for (; count + 1 < SCAN_BLOCK_COUNT && block_scan.has_no_match[count] && block_scan.has_no_match[count + 1];
         count++)
        scanner->line_number += block_scan.line_feeds[count];
    if (count) {
        scanner->line_number += count_line_feeds(scanner->at, scanner->end);
        scanner->at = scanner->end;
        export_reader_skip(&scanner->reader, count * READ_SIZE);
    }
    return !block_scan.has_ended;
}

static bool find_window(struct scanner *scanner)
{
    size_t reads = 0;
    do {
        const char *key = prefilter_find(scanner->prefilter, scanner->at, scanner->end);
        skip_to_before(scanner, key ? key : scanner->end);
        if (key)
            return true;
        if (++reads >= MIN_UNMATCHED_READ_COUNT && !skip_unmatched_blocks(scanner))
            reads = 0;
    } while (refill(scanner));
    /* The last lines are always read: the log may end in the middle of a key. */
    return scanner->at < scanner->end;
}

static void add_line(struct scanner *scanner, struct line_buffer *lines, size_t length)
{
    const struct byte_buffer *decoded = export_reader_decode_line(&scanner->reader, scanner->at, length);
    if (!decoded)
        line_buffer_add(lines, scanner->at, length, scanner->line_number);
    for (size_t start = 0; decoded && start < decoded->size; start += length + 1) {
        const char *line = decoded->bytes + start;
        length = (size_t)((const char *)memchr(line, '\r', decoded->size - start) - line);
        if (length)
            line_buffer_add(lines, line, length, scanner->line_number);
    }
}

/* A line ends with LF, CR or both. */
static bool read_line(struct scanner *scanner, struct line_buffer *lines)
{
    size_t length = 0;
    for (bool has_more = true;; has_more = refill(scanner)) {
        const size_t available = min_u64((size_t)(scanner->end - scanner->at), MAX_LINE_LENGTH);
        while (length < available && scanner->at[length] != '\n' && scanner->at[length] != '\r')
            length++;
        if (length + 1 < available || available == MAX_LINE_LENGTH || !has_more)
            break;
    }
    if (scanner->at == scanner->end)
        return false;
    const size_t count = lines->lines.count;
    if (length)
        add_line(scanner, lines, length);
    const char *text = lines->lines.count > count ? lines->lines.items[count].text : "";
    if (find_javacore_tag(text) || prefilter_find(scanner->prefilter, scanner->at, scanner->at + length))
        scanner->remaining_line_count = LINES_AHEAD;
    else if (!strstr(text, "+0x") && !strstr(text, "\tat "))
        scanner->remaining_line_count--;
    scanner->at += length;
    scanner->at += scanner->at < scanner->end && *scanner->at == '\r';
    if (scanner->at < scanner->end && *scanner->at == '\n') {
        scanner->at++;
        scanner->line_number++;
    }
    return true;
}

static void read_javacore_lines(struct scanner *scanner)
{
    do {
        char *start = scanner->buffer + (scanner->at - scanner->buffer);
        scanner->at =
            javacore_read_plain_lines(scanner->javacore, start, start + (scanner->end - start), &scanner->line_number);
        scanner->remaining_line_count = scanner->at > start ? LINES_AHEAD : scanner->remaining_line_count;
    } while (scanner->end - scanner->at < MAX_LINE_LENGTH &&
             !memchr(scanner->at, '\n', (size_t)(scanner->end - scanner->at)) && refill(scanner));
}

/* A window ends before a line that a javacore may be able to read in place. Its first section shows any wrapping. */
static bool is_at_javacore_line(const struct scanner *scanner)
{
    static const char section_tag[] = "0SECTION ";
    if ((size_t)(scanner->end - scanner->at) < sizeof section_tag)
        return false;
    return scanner->javacore
               ? *scanner->at >= '0' && *scanner->at <= '5' && scanner->at[1] >= 'A' && scanner->at[1] <= 'Z'
               : memcmp(scanner->at, section_tag, strlen(section_tag)) == 0;
}

bool scanner_next(struct scanner *scanner, struct line_buffer *lines)
{
    if (scanner->javacore && scanner->remaining_line_count)
        read_javacore_lines(scanner);
    if (!scanner->remaining_line_count) {
        if (!find_window(scanner))
            return false;
        scanner->remaining_line_count = LOOK_BEHIND; /* enough to reach the key, whatever the line ends */
    }
    while (scanner->remaining_line_count && lines->size < MAX_WINDOW_SIZE &&
           !(lines->lines.count && is_at_javacore_line(scanner)))
        if (!read_line(scanner, lines))
            scanner->remaining_line_count = 0;
    return true;
}
