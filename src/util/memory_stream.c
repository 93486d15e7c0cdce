#include "util/memory_stream.h"

#include "util/error.h"
#include "util/text.h"

void memory_stream_init(struct memory_stream *buffer)
{
    *buffer = (struct memory_stream){0};
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    if (!buffer->stream)
        exit_out_of_memory();
}

void memory_stream_deinit(struct memory_stream *buffer)
{
    fclose(buffer->stream);
    free(buffer->bytes);
}

const char *memory_stream_get_text(struct memory_stream *buffer)
{
    if (fflush(buffer->stream) != 0 || ferror(buffer->stream))
        exit_out_of_memory();
    return buffer->bytes;
}

const char *escape_text(struct arena *arena, const char *text)
{
    const char *at = text;
    while (*at >= ' ' && *at <= '~')
        at++;
    if (!*at)
        return text;
    SCOPED(memory_stream_deinit) struct memory_stream buffer;
    memory_stream_init(&buffer);
    print_escaped(buffer.stream, text);
    return arena_strdup(arena, memory_stream_get_text(&buffer));
}
