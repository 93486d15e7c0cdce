#include "extract/phd_incident.h"

#include "model/release.h"
#include "phd/phd.h"

bool incident_from_phd(const uint8_t *bytes, size_t size, const struct dump_options *, struct arena *arena,
                       struct j9t_incident *incident, struct error *error)
{
    struct phd_header header;
    if (!read_phd_header(bytes, size, &header, arena, error))
        return false;
    /* The file does not record the event that it was written for. */
    incident->failure.kind = J9T_FAILURE_UNDETERMINED;
    if (header.vm_version)
        parse_version_line(arena, header.vm_version, &incident->vm);
    return true;
}
