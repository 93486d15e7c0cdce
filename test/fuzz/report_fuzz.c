/* A saved report, as a baseline and as the input of `merge`, in every format. */
#include "fingerprint/baseline.h"
#include "model/report_json.h"
#include "model/report_reader.h"
#include "render/render.h"
#include "triage/report.h"
#include "util/memory_stream.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const formats[] = {"text", "json", "markdown", "junit", "sarif", "html"};
    struct error error;
    SCOPED(arena_deinit) struct arena arena = {};
    SCOPED(report_contents_deinit) struct report_contents contents = {.arena = &arena};
    SCOPED(fingerprint_index_deinit) struct fingerprint_index baseline = {};
    const int descriptor = memfd_create("baseline", 0);
    if (write(descriptor, bytes, size) != (ssize_t)size)
        abort();
    const bool has_baseline = read_baseline(&baseline, arena_printf(&arena, "/proc/self/fd/%d", descriptor), &error);
    close(descriptor);
    json_auto_t *saved = json_read_bytes((const char *)bytes, size, &error);
    if (!saved || !add_saved_report(&contents, saved, &error))
        return 0;
    SCOPED(report_deinit) struct report report = assemble_report(&contents, has_baseline ? &baseline : nullptr);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        SCOPED(memory_stream_deinit) struct memory_stream buffer;
        memory_stream_init(&buffer);
        render_report(buffer.stream, report.json, report_format_find(formats[i]), (struct text_style){false, 60});
        const char *text = memory_stream_get_text(&buffer);
        if (!is_own_report(text, buffer.size) || strchr(text, '\x1b') || strstr(text, "##[") || strstr(text, "\n::"))
            abort();
    }
    return 0;
}
