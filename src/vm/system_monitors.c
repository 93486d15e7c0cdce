#include "vm/system_monitors.h"

#include "vm/containers.h"

enum { LONGEST_NAME = 256, MOST_MONITORS = 1 << 24, MOST_QUEUED = 1 << 22 };
#define FREE_MONITOR UINT64_MAX

struct survey {
    const struct vm *vm;
    struct reader *reader;
    struct arena *arena;
    uint64_t monitors, queued;
};

static address_list read_queue(struct survey *survey, uint64_t thread)
{
    address_list queue = {0};
    for (struct loop_guard guard = {0}; has_next_node(&guard, survey->reader, thread);
         thread = GET(survey->vm, survey->reader, thread, J9Thread, next)) {
        PUSH(survey->arena, queue, thread);
        if (++survey->queued == MOST_QUEUED)
            reader_fail(survey->reader, READ_INVALID, thread);
    }
    return queue;
}

static void add_monitor(struct survey *survey, uint64_t address, system_monitors *monitors)
{
    const struct vm *vm = survey->vm;
    struct reader *reader = survey->reader, name_reader = reader_of(vm->core);
    const uint64_t count = GET(vm, reader, address, J9ThreadMonitor, count);
    const uint64_t kind = GET(vm, reader, address, J9ThreadMonitor, flags) & VALUE_OF(vm, J9THREAD_MONITOR_OBJECT);
    if (++survey->monitors == MOST_MONITORS)
        reader_fail(reader, READ_INVALID, address);
    if (count == FREE_MONITOR || kind == VALUE_OF(vm, J9THREAD_MONITOR_OBJECT))
        return;
    const struct system_monitor monitor = {
        .address = address,
        .name =
            read_c_string(&name_reader, GET(vm, reader, address, J9ThreadMonitor, name), LONGEST_NAME, survey->arena),
        .owner = count ? GET(vm, reader, address, J9ThreadMonitor, owner) : 0,
        .blocked = read_queue(survey, GET_OR_0(vm, reader, address, J9ThreadMonitor, blocking)),
        .waiting = read_queue(survey, GET(vm, reader, address, J9ThreadMonitor, waiting)),
    };
    if (reader->status == READ_OK)
        PUSH(survey->arena, *monitors, monitor);
}

system_monitors read_system_monitors(const struct vm *vm, struct reader *reader, struct arena *arena)
{
    struct survey survey = {vm, reader, arena, 0, 0};
    system_monitors monitors = {0};
    const uint64_t thread = GET(vm, reader, GET(vm, reader, vm->address, J9JavaVM, mainThread), J9VMThread, osThread);
    uint64_t pool = GET(vm, reader, GET(vm, reader, thread, J9Thread, library), J9ThreadLibrary, monitor_pool);
    for (struct loop_guard guard = {0}; has_next_node(&guard, reader, pool);
         pool = GET(vm, reader, pool, J9ThreadMonitorPool, next))
        for (uint64_t at = AT(vm, pool, J9ThreadMonitorPool, entries);
             at - pool < SIZE_OF(vm, J9ThreadMonitorPool) && reader->status == READ_OK;
             at += SIZE_OF(vm, J9ThreadMonitor))
            add_monitor(&survey, at, &monitors);
    return monitors;
}
