#include "util/file_source.h"

#include "util/text.h"

#include <errno.h>
#include <string.h>

static size_t read_file_source(struct byte_source *source, char *bytes_ret, size_t size)
{
    return fread(bytes_ret, 1, size, ((struct file_source *)source)->file);
}

bool file_source_open(struct file_source *source, const char *path, struct error *error)
{
    *source = (struct file_source){{.read = read_file_source}, string_equals(path, "-") ? stdin : fopen(path, "re")};
    return source->file || FAIL(error, ERROR_IO, "%s", strerror(errno));
}

bool file_source_close(struct file_source *source, struct error *error)
{
    const bool is_read = !ferror(source->file) || FAIL(error, ERROR_IO, "%s", strerror(errno));
    if (source->file != stdin)
        fclose(source->file);
    return is_read;
}
