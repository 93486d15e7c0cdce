#include "support/synthetic.h"

#include "extract/core_incident.h"
#include "model/derived_fields.h"
#include "signatures/catalogue.h"
#include "util/text.h"

#include <sys/mman.h>

[[noreturn]] static void give_up(const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    abort();
}

struct dump *dump_of_bytes(const uint8_t *bytes, size_t size, enum vm_need need, struct error *error)
{
    struct mapped_file file = {0};
    if (size) {
        uint8_t *copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (copy == MAP_FAILED)
            give_up("cannot map a copy of the core");
        file = (struct mapped_file){memcpy(copy, bytes, size), size};
    }
    return dump_create(&file, &(struct dump_options){0}, need, error);
}

struct dump *dump_of_jvm(struct jvm *jvm)
{
    const struct buffer core = jvm_to_core(jvm);
    jvm_destroy(jvm);
    struct error error;
    struct dump *dump = dump_of_bytes(core.bytes, core.size, VM_REQUIRED, &error);
    free(core.bytes);
    if (!dump)
        give_up(error.message);
    return dump;
}

struct j9t_incident *judge_dump(struct dump *dump)
{
    struct error error;
    struct catalogue *catalogue = catalogue_create((j9t_texts){0}, (j9t_texts){0}, &error);
    if (!catalogue)
        give_up(error.message);
    struct j9t_incident *incident = ARENA_NEW(&dump->arena, struct j9t_incident, 1);
    incident_from_core(dump, incident);
    incident_derive(incident, &dump->arena);
    evaluate_signatures(catalogue, incident, dump, nullptr, &dump->arena);
    FOR_EACH(finding, incident->findings)
        finding->id = arena_strdup(&dump->arena, finding->id);
    catalogue_destroy(catalogue);
    return incident;
}

const struct j9t_finding *finding_of(const struct j9t_incident *incident, const char *id)
{
    FOR_EACH(finding, incident->findings)
        if (string_equals(finding->id, id))
            return finding;
    return nullptr;
}

bool finding_mentions(const struct j9t_finding *finding, const char *text)
{
    bool found = string_contains(finding->summary, text);
    FOR_EACH(line, finding->evidence)
        found |= string_contains(*line, text);
    FOR_EACH(line, finding->advice)
        found |= string_contains(*line, text);
    return found;
}

bool dump_has_diagnostic(const struct dump *dump, const char *code)
{
    FOR_EACH(diagnostic, dump->diagnostics.list)
        if (string_equals(diagnostic->code, code))
            return true;
    return false;
}
