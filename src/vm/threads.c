#include "vm/threads.h"

#include "vm/objects.h"

static constexpr size_t MAX_THREAD_COUNT = 1 << 20;
static constexpr size_t MAX_NAME_LENGTH = 4096;

const char *thread_object_name(struct vm *vm, uint64_t object)
{
    return java_string(vm, object_reference(vm, object, "name"));
}

static enum thread_state decode_thread_state(const struct vm *vm, uint64_t flags)
{
    if (flags & VALUE_OF(vm, J9_PUBLIC_FLAGS_THREAD_BLOCKED))
        return THREAD_BLOCKED;
    if (flags & VALUE_OF(vm, J9_PUBLIC_FLAGS_THREAD_WAITING))
        return THREAD_WAITING;
    if (flags & VALUE_OF(vm, J9_PUBLIC_FLAGS_THREAD_SLEEPING))
        return THREAD_SLEEPING;
    return flags & VALUE_OF(vm, J9_PUBLIC_FLAGS_THREAD_PARKED) ? THREAD_PARKED : THREAD_RUNNABLE;
}

/* What lies outside the J9VMThread may be lost on its own. */
static void read_identity(struct vm *vm, struct vm_thread *thread, uint64_t omr_thread)
{
    struct reader reader = reader_of(vm->core);
    thread->tid.value = GET(vm, &reader, thread->os_thread, J9Thread, tid);
    thread->os_flags = GET(vm, &reader, thread->os_thread, J9Thread, flags);
    thread->tid.known = reader.status == READ_OK && thread->tid.value;
    reader = reader_of(vm->core);
    thread->java_stack_start = GET(vm, &reader, thread->address, J9VMThread, stackObject);
    thread->java_stack_end = GET(vm, &reader, thread->java_stack_start, J9JavaStack, end);
    reader = reader_of(vm->core);
    thread->vm_state.value = GET(vm, &reader, omr_thread, OMR_VMThread, vmState) & UINT32_MAX;
    thread->vm_state.known = reader.status == READ_OK;
    const uint64_t name = GET(vm, &reader, omr_thread, OMR_VMThread, threadName);
    thread->name = read_c_string(&reader, name, MAX_NAME_LENGTH, vm->arena);
    if (!thread->name)
        thread->name = thread_object_name(vm, thread->continuation ? thread->carrier_object : thread->object);
}

/* The VM's own monitors show only in the thread library's flags. A thread that is merely halted waits on its own. */
static bool is_waiting_inside_vm(const struct vm *vm, const struct vm_thread *thread)
{
    struct reader reader = reader_of(vm->core);
    return (thread->os_flags & VALUE_OF(vm, J9THREAD_FLAG_WAITING)) &&
           GET(vm, &reader, thread->os_thread, J9Thread, monitor) !=
               GET(vm, &reader, thread->address, J9VMThread, publicFlagsMutex);
}

static bool read_thread(struct vm *vm, struct reader *reader, uint64_t address, struct vm_thread *thread_ret)
{
    if (GET(vm, reader, address, J9VMThread, javaVM) != vm->address)
        return reader_fail(reader, READ_INVALID, address);
    const uint64_t flags = GET(vm, reader, address, J9VMThread, publicFlags);
    struct vm_thread thread = {
        .address = address,
        .os_thread = GET(vm, reader, address, J9VMThread, osThread),
        .object = GET(vm, reader, address, J9VMThread, threadObject),
        .continuation = GET_OR_0(vm, reader, address, J9VMThread, currentContinuation),
        .carrier_object = GET_OR_0(vm, reader, address, J9VMThread, carrierThreadObject),
        .state = decode_thread_state(vm, flags),
        .is_timed = flags & VALUE_OF(vm, J9_PUBLIC_FLAGS_THREAD_TIMED),
        .public_flags = flags,
        .blocking_object = GET(vm, reader, address, J9VMThread, blockingEnterObject),
        .in_native = GET_OR_0(vm, reader, address, J9VMThread, inNative) != 0,
    };
    /* A thread in JNI code keeps the flag. */
    thread.has_vm_access = (flags & VALUE_OF(vm, J9_PUBLIC_FLAGS_VM_ACCESS)) && !thread.in_native;
    read_identity(vm, &thread, GET(vm, reader, address, J9VMThread, omrVMThread));
    if (thread.state == THREAD_RUNNABLE && is_waiting_inside_vm(vm, &thread)) {
        thread.state = THREAD_WAITING;
        thread.blocking_object = 0;
    }
    *thread_ret = thread;
    return reader->status == READ_OK;
}

static void add_thread(struct vm *vm, struct thread_list *list, const struct vm_thread *thread)
{
    *map_slot(&list->by_address, thread->address) = list->threads.count;
    *map_slot(&list->by_os_thread, thread->os_thread) = list->threads.count;
    *map_slot(&list->by_object, thread->object) = list->threads.count;
    *map_slot(&list->by_object, thread->carrier_object) = list->threads.count;
    PUSH(vm->arena, list->threads, *thread);
}

/* Follows one of the ring's two links until it meets a thread that is listed already, which it gives. */
static uint64_t traverse_thread_ring(struct vm *vm, struct reader *reader, uint64_t address, struct field_access link)
{
    struct thread_list *list = vm->threads;
    struct vm_thread thread = {0};
    while (!map_find(&list->by_address, address) && list->threads.count < MAX_THREAD_COUNT &&
           read_thread(vm, reader, address, &thread)) {
        add_thread(vm, list, &thread);
        address = read_field(reader, address, link);
    }
    return address;
}

const struct thread_list *vm_threads(struct vm *vm)
{
    if (vm->threads)
        return vm->threads;
    struct thread_list *list = vm->threads = ARENA_NEW(vm->arena, struct thread_list, 1);
    struct reader reader = reader_of(vm->core);
    const uint64_t first = GET(vm, &reader, vm->address, J9JavaVM, mainThread);
    const uint64_t last =
        first ? traverse_thread_ring(vm, &reader, first, vm->fields.field[FIELD_J9VMThread_linkNext]) : 0;
    if (last != first)
        reader_fail(&reader, READ_INVALID, last);
    list->is_complete = reader.status == READ_OK;
    if (!list->is_complete) {
        report_unreadable(vm, &reader, "threads-incomplete", "The list of threads");
        reader = reader_of(vm->core);
        traverse_thread_ring(vm, &reader, GET(vm, &reader, first, J9VMThread, linkPrevious),
                             vm->fields.field[FIELD_J9VMThread_linkPrevious]);
    }
    return list;
}

void thread_list_deinit(struct thread_list *list)
{
    map_deinit(&list->by_address);
    map_deinit(&list->by_os_thread);
    map_deinit(&list->by_object);
}

static const struct vm_thread *find_indexed_thread(const struct thread_list *list, const struct map *map, uint64_t key)
{
    const uint64_t *index = key ? map_find(map, key) : nullptr;
    return index ? &list->threads.items[*index] : nullptr;
}

const struct vm_thread *thread_at(struct vm *vm, uint64_t address)
{
    const struct thread_list *list = vm_threads(vm);
    return find_indexed_thread(list, &list->by_address, address);
}

const struct vm_thread *thread_of_os_thread(struct vm *vm, uint64_t os_thread)
{
    const struct thread_list *list = vm_threads(vm);
    return find_indexed_thread(list, &list->by_os_thread, os_thread);
}

const struct vm_thread *thread_of_object(struct vm *vm, uint64_t object)
{
    const struct thread_list *list = vm_threads(vm);
    return find_indexed_thread(list, &list->by_object, object);
}

const struct vm_thread *thread_with_tid(struct vm *vm, uint64_t tid)
{
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads)
        if (thread->tid.known && thread->tid.value == tid)
            return thread;
    return nullptr;
}

bool is_exclusive_access_pending(const struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t state = GET(vm, &reader, vm->address, J9JavaVM, exclusiveAccessState);
    return state == VALUE_OF(vm, J9_XACCESS_PENDING) || state == VALUE_OF(vm, J9_XACCESS_HANDED_OFF);
}

const char *running_thread_name(struct vm *vm, const struct vm_thread *thread)
{
    const char *name = is_carrying(thread) ? thread_object_name(vm, thread->object) : nullptr;
    return name && *name ? name : thread->name;
}
