#include "model/hang_ids.h"

#include "util/text.h"

#include <string.h>

/* Each can be the consequence of one before it. */
static const char *const hang_ids[] = {
    "exclusive-access-stall", "java-deadlock",  "read-lock-upgrade",      "abandoned-lock", "resource-pool-exhaustion",
    "lock-contention",        "cpu-hot-thread", "thread-pool-starvation", "thread-leak",
};

static size_t get_hang_rank(const char *id)
{
    size_t rank = 0;
    while (rank < COUNT_OF(hang_ids) && !string_equals(id, hang_ids[rank]))
        rank++;
    return rank;
}

bool is_hang_id(const char *id)
{
    return get_hang_rank(id) < COUNT_OF(hang_ids);
}

const struct j9t_finding *find_primary_hang(const struct j9t_incident *incident)
{
    const struct j9t_finding *primary = nullptr;
    FOR_EACH(finding, incident->findings)
        if (get_hang_rank(finding->id) < get_hang_rank(primary ? primary->id : nullptr))
            primary = finding;
    return primary;
}

void move_primary_hang_first(struct j9t_incident *incident)
{
    const struct j9t_finding *primary = find_primary_hang(incident);
    struct j9t_finding *findings = incident->findings.items;
    if (!primary || findings[0].role == J9T_CAUSE)
        return;
    const struct j9t_finding moved = *primary;
    memmove(findings + 1, findings, (size_t)(primary - findings) * sizeof *findings);
    findings[0] = moved;
}
