#include "cli/result.h"

#include "model/credentials.h"
#include "model/incident_json.h"
#include "render/render.h"
#include "util/json.h"

json_t *create_result(void)
{
    return json_pack("{si}", "schema_version", 1);
}

void print_diagnostics(const struct diagnostics *diagnostics)
{
    fflush(stdout);
    FOR_EACH(diagnostic, diagnostics->list)
        print_error("%s", diagnostic->message);
}

void print_unmasked_result(const struct arguments *arguments, json_t *result, const struct diagnostics *diagnostics,
                           text_renderer *render)
{
    if (!is_json_format(arguments)) {
        render(stdout, result);
        if (diagnostics)
            print_diagnostics(diagnostics);
        return;
    }
    if (diagnostics) {
        json_t *array = json_array();
        FOR_EACH(diagnostic, diagnostics->list)
            json_array_append_new(array, diagnostic_to_json(diagnostic));
        if (!is_sensitive_output(arguments))
            mask_json_credentials(array);
        json_object_set_new(result, "diagnostics", array);
    }
    render_json(stdout, result);
}

void print_command_result(const struct arguments *arguments, json_t *result, const struct diagnostics *diagnostics,
                          text_renderer *render)
{
    if (!is_sensitive_output(arguments))
        mask_json_credentials(result);
    print_unmasked_result(arguments, result, diagnostics, render);
}
