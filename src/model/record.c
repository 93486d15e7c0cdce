#include "model/record.h"

void record_source(struct record *record, struct arena *arena, const char *path, enum j9t_source_kind kind)
{
    PUSH(arena, record->incident.sources, (struct j9t_source){.path = path, .kind = kind});
    struct j9t_number *pid = &record->incident.vm.pid;
    struct dump_stamp stamp;
    if (!find_dump_stamp(path, &stamp) || (pid->known && pid->value != stamp.pid))
        return;
    PUSH(arena, record->stamps, stamp);
    record->time = J9T_KNOWN(stamp.time);
    *pid = J9T_KNOWN(stamp.pid);
}
