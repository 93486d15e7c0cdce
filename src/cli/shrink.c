#include "shrink/shrink.h"
#include "cli/open_dump.h"
#include "cli/output.h"
#include "cli/result.h"
#include "render/shrink.h"
#include "shrink/compress.h"
#include "shrink/result_json.h"

#include <sys/stat.h>
#include <unistd.h>

static void report_differences(const struct shrunk_core *shrunk)
{
    const struct verdict_summary *before = &shrunk->before, *after = &shrunk->after;
    fflush(stdout);
    if (shrunk->differences.cause)
        print_error("The cause differs: %s in the original, but %s in the shrunk core.", before->cause ?: "none",
                    after->cause ?: "none");
    if (shrunk->differences.fingerprint)
        print_error("The fingerprint differs: \"%s\" in the original, but \"%s\" in the shrunk core.",
                    before->fingerprint_text ?: "", after->fingerprint_text ?: "");
    if (shrunk->differences.java_stack)
        print_error("The failing thread's Java stack differs in the shrunk core.");
    if (!has_same_verdict(shrunk))
        print_error("Send the original's report (`j9triage CORE`) along with it.");
}

/* Such as /dev/null. Standard output carries the summary, and a descriptor's name may lead to an existing file. */
static bool is_null_device(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISCHR(status.st_mode) && !isatty(descriptor);
}

static void print_shrink_result(const struct arguments *arguments, const struct shrunk_core *shrunk,
                                size_t compressed_size, struct diagnostics diagnostics)
{
    json_auto_t *result = create_result();
    json_object_set_new(result, "output", json_string_or_null(get_option(arguments, "output")));
    json_object_set_new(result, "size", json_count(compressed_size));
    json_object_update_new(result, shrunk_core_to_json(shrunk, has_option(arguments, "list-strings")));
    /* Warnings about missing libraries or symbols do not concern the shrunk core. */
    struct diagnostics corruptions = {0};
    FOR_EACH(diagnostic, diagnostics.list)
        if (diagnostic->is_damage)
            PUSH(arguments->arena, corruptions.list, *diagnostic);
    print_unmasked_result(arguments, result, is_json_format(arguments) ? &diagnostics : &corruptions, render_shrink);
    report_differences(shrunk);
}

static enum exit_status run_shrink(const struct arguments *arguments)
{
    const char *path = arguments->operands.items[0], *output_path = get_option(arguments, "output");
    if (!output_path && !has_option(arguments, "list-strings"))
        return report_usage_error(arguments->command, "shrink requires --output FILE or --list-strings");
    SCOPED(output_file_close) struct output_file file = {0};
    const enum exit_status status = output_path ? create_output_file(arguments, output_path, &file) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    if (file.is_direct && !is_null_device(fileno(file.stream)))
        return report_usage_error(arguments->command, "--output must name a new file, not %s", output_path);
    SCOPED(close_dump) struct opened_dump opened = {.may_lack_vm = true};
    if (!open_dump(&opened, arguments, path))
        return STATUS_NOT_ANALYSED;
    struct error error;
    struct shrunk_core shrunk;
    struct span frame;
    if (!shrink_dump(opened.dump, arguments->arena, &shrunk, &error) ||
        !compress_core_image(&shrunk.image, arguments->arena, &frame, &error))
        return report_file_error(path, &error);
    if (output_path) {
        fwrite(frame.bytes, 1, frame.size, file.stream);
        if (!output_file_commit(&file, &error))
            return report_file_error(output_path, &error);
    }
    print_shrink_result(arguments, &shrunk, frame.size, opened.dump->diagnostics);
    return STATUS_OK;
}

static const struct command_option shrink_options[] = {
    {"output", "FILE", "The new file to write, such as crash.core.zst", 'o'},
    {"list-strings", nullptr, "Show all the text that remains", 0},
    {0},
};

const struct command shrink_command = {
    .name = "shrink",
    .operands = "CORE",
    .summary = "Write a small core that is safe to share",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .options = {shrink_options, format_options, core_options},
    .run = run_shrink,
};
