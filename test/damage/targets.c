#include "damage/targets.h"

#include "extract/threads.h"
#include "support/synthetic.h"
#include "util/json.h"
#include "vm/classes.h"
#include "vm/threads.h"

#include <execinfo.h>
#include <pthread.h>

enum { CALLERS = 6, RECENT_POINTERS = 8, MOST_PER_GROUP = 512 };

struct recorder {
    struct read_observer observer;
    const struct core *core;
    struct targets *targets;
    struct arena *arena;
    struct map group_numbers;
    uint64_t recent[RECENT_POINTERS], pointers_seen;
    pthread_mutex_t lock;
};

static uint64_t hash_callers(void)
{
    void *callers[CALLERS] = {0};
    backtrace(callers, CALLERS);
    uint64_t hash = 0;
    for (size_t i = 0; i < CALLERS; i++)
        hash = hash * UINT64_C(0x9e3779b97f4a7c15) + (uintptr_t)callers[i];
    return hash;
}

static void record(struct read_observer *observer, uint64_t address, uint64_t size)
{
    struct recorder *recorder = (struct recorder *)observer;
    const struct extent *extent = core_extent_at(recorder->core, address);
    size = size >= 8 ? 8 : size >= 4 ? 4 : min_u64(size, 2);
    if (!extent || !size || address - extent->address + size > extent->size)
        return;
    const uint8_t *bytes = extent->bytes + (address - extent->address);
    pthread_mutex_lock(&recorder->lock);
    uint64_t *number = map_slot(&recorder->group_numbers, hash_callers());
    if (!*number) {
        PUSH(recorder->arena, recorder->targets->groups, (struct target_group){0});
        *number = recorder->targets->groups.count;
    }
    struct target_group *group = &recorder->targets->groups.items[*number - 1];
    if (group->targets.count < MOST_PER_GROUP)
        PUSH(recorder->arena, group->targets,
             (struct target){address, (uint64_t)(bytes - recorder->core->file),
                             recorder->recent[group->targets.count % RECENT_POINTERS], (uint8_t)size});
    const uint64_t value = decode_integer(bytes, size, recorder->core->big_endian);
    if (core_extent_at(recorder->core, value))
        recorder->recent[recorder->pointers_seen++ % RECENT_POINTERS] = value;
    pthread_mutex_unlock(&recorder->lock);
}

static void note_landmarks(struct targets *targets, struct vm *vm, struct arena *arena)
{
    const struct thread_list *threads = vm_threads(vm);
    if (threads->threads.count) {
        targets->some_thread = threads->threads.items[0].address;
        targets->some_object = threads->threads.items[0].object;
    }
    const struct java_class *class = find_class(vm, "java/lang/Thread");
    targets->some_class = class ? class->address : 0;
    FOR_EACH(segment, vm->core->segments)
        if (segment->present && segment->address >= vm->objects.heap_start && segment->address < vm->objects.heap_end)
            PUSH(arena, targets->heap_pieces,
                 (struct target){segment->address, segment->file_offset, targets->some_object, 4});
}

bool find_targets(struct targets *targets, int descriptor, struct arena *arena, struct error *error)
{
    struct mapped_file file;
    if (!mapped_file_from_descriptor(&file, descriptor, error))
        return false;
    SCOPED(dump_release) struct dump *dump = dump_create(&file, &(struct dump_options){0}, VM_REQUIRED, error);
    if (!dump)
        return false;
    *targets = (struct targets){.big_endian = dump->core.big_endian};
    struct recorder recorder = {{record}, &dump->core, targets, arena, .lock = PTHREAD_MUTEX_INITIALIZER};
    dump->core.observer = &recorder.observer;
    vm_destroy(vm_create(&dump->core, nullptr, &dump->diagnostics, error));
    judge_dump(dump);
    extract_thread_dump(dump, THREAD_DETAIL_FULL);
    dump->core.observer = nullptr;
    map_deinit(&recorder.group_numbers);
    note_landmarks(targets, dump->vm, arena);
    return true;
}
