/* Gives saved inputs to a fuzz target, in place of libFuzzer. */
#include "util/arena.h"
#include "util/file.h"
#include "util/text.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        SCOPED(mapped_file_close) struct mapped_file file = {0};
        struct error error;
        if (!mapped_file_open(&file, paths[i], &error)) {
            fprintf(stderr, "%s: %s\n", paths[i], error.message);
            return EXIT_FAILURE;
        }
        /* A block of the exact size, so that ASan sees a read past the end. */
        uint8_t *copy = xcalloc(file.size, 1);
        if (file.size)
            memcpy(copy, file.bytes, file.size);
        LLVMFuzzerTestOneInput(copy, file.size);
        free(copy);
    }
    printf("%s: %d inputs\n", get_base_name(paths[0]), count - 1);
    return EXIT_SUCCESS;
}
