#include "cli/signatures.h"

#include "cli/result.h"
#include "render/signatures.h"
#include "util/json.h"
#include "util/text.h"

#include <string.h>

const struct command_option catalogue_options[] = {
    {"rules", "PATH", "Add the signatures of a JSON file, or of a directory of them", 0},
    {"plugin", "PATH", "Add the signatures of a shared object", 0},
    {0},
};

struct catalogue *load_catalogue(const struct arguments *arguments)
{
    struct error error;
    struct catalogue *catalogue =
        catalogue_create(get_option_values(arguments, "rules"), get_option_values(arguments, "plugin"), &error);
    if (!catalogue)
        print_error("%s", error.message);
    return catalogue;
}

static int compare_specificity(const void *left, const void *right)
{
    const struct j9t_signature *a = &((const struct catalogue_entry *)left)->signature;
    const struct j9t_signature *b = &((const struct catalogue_entry *)right)->signature;
    return a->specificity != b->specificity ? (a->specificity < b->specificity) * 2 - 1 : strcmp(a->id, b->id);
}

static json_t *entry_to_json(const struct catalogue_entry *entry)
{
    const struct j9t_signature *signature = &entry->signature;
    return json_pack("{sosososo si ss so so?}", "id", json_string_or_null(signature->id), "title",
                     json_string_or_null(signature->title), "explanation", json_string_or_null(signature->explanation),
                     "url", json_string_or_null(signature->url), "specificity", signature->specificity, "form",
                     entry->rule ? "rule" : "plugin", "source", json_string_or_null(entry->source), "rule",
                     json_deep_copy(entry->rule));
}

static enum exit_status print_signatures(const struct arguments *arguments, struct catalogue *catalogue)
{
    SORT(catalogue->entries, compare_specificity);
    const char *id = arguments->operands.count ? arguments->operands.items[0] : nullptr;
    const struct catalogue_entry *named = nullptr;
    FOR_EACH(entry, catalogue->entries)
        named = string_equals(entry->signature.id, id) ? entry : named;
    if (id && !named)
        return report_usage_error(arguments->command, "there is no signature '%s'; 'j9triage signatures' lists them",
                                  id);
    json_auto_t *result = create_result();
    json_t *list = json_array();
    FOR_EACH(entry, catalogue->entries)
        if (!named || entry == named)
            json_array_append_new(list, entry_to_json(entry));
    json_object_set_new(result, "signatures", list);
    print_unmasked_result(arguments, result, nullptr, named ? render_signature_details : render_signature_list);
    return STATUS_OK;
}

static enum exit_status run_signatures(const struct arguments *arguments)
{
    struct catalogue *catalogue = load_catalogue(arguments);
    const enum exit_status status = catalogue ? print_signatures(arguments, catalogue) : STATUS_USAGE;
    catalogue_destroy(catalogue);
    return status;
}

const struct command signatures_command = {
    .name = "signatures",
    .operands = "[ID]",
    .summary = "List what can be recognised, or explain one signature",
    .max_operand_count = 1,
    .options = {format_options, catalogue_options},
    .run = run_signatures,
};
