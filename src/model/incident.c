#include "model/incident.h"

#include "util/text.h"

const struct j9t_finding *get_cause(const struct j9t_incident *incident)
{
    FOR_EACH(finding, incident->findings)
        if (finding->role == J9T_CAUSE)
            return finding;
    return nullptr;
}

bool has_source_kind(const struct j9t_incident *incident, enum j9t_source_kind kind)
{
    FOR_EACH(source, incident->sources)
        if (source->kind == kind)
            return true;
    return false;
}

bool has_diagnostic(const struct j9t_incident *incident, const char *code)
{
    FOR_EACH(diagnostic, incident->diagnostics)
        if (string_equals(diagnostic->code, code))
            return true;
    return false;
}

bool is_partial_incident(const struct j9t_incident *incident)
{
    FOR_EACH(diagnostic, incident->diagnostics)
        if (diagnostic->is_damage)
            return true;
    return false;
}

bool is_failure_kind(enum j9t_failure_kind kind)
{
    return kind != J9T_FAILURE_NONE && kind != J9T_FAILURE_UNDETERMINED;
}

bool is_fatal_kind(enum j9t_failure_kind kind)
{
    return is_failure_kind(kind) && kind != J9T_FAILURE_OOM && kind != J9T_FAILURE_EXCEPTION &&
           kind != J9T_FAILURE_CRIU;
}
