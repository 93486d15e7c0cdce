#include "util/parallel.h"

#include "util/macros.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct work {
    parallel_task *run;
    void *context;
    size_t task_count;
    atomic_size_t next_task, next_worker;
    cpu_set_t cpus; /* those that the process may use, or none if that is not known */
};

size_t get_worker_count(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return MAX_WORKER_COUNT; /* the machine has more CPUs than the set has bits */
    return min_u64((uint64_t)CPU_COUNT(&cpus), MAX_WORKER_COUNT);
}

static void run_tasks(struct work *work)
{
    const size_t worker = work->next_worker++;
    for (size_t task; (task = work->next_task++) < work->task_count;)
        work->run(work->context, task, worker);
}

static void *run_worker_thread(void *argument)
{
    struct work *work = argument;
    sched_setaffinity(0, sizeof work->cpus, &work->cpus);
    run_tasks(work);
    return nullptr;
}

/* Linux may queue a new thread behind its parent, and move it to an idle CPU only after a short job is over. */
static void start_on_other_cpus(struct work *work, pthread_attr_t *attributes)
{
    if (sched_getaffinity(0, sizeof work->cpus, &work->cpus) != 0)
        return;
    cpu_set_t others = work->cpus;
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_attr_setaffinity_np(attributes, sizeof others, &others);
}

void run_in_parallel(size_t task_count, parallel_task *run, void *context)
{
    struct work work = {.run = run, .context = context, .task_count = task_count};
    const size_t workers = min_u64(get_worker_count(), task_count);
    pthread_t threads[MAX_WORKER_COUNT];
    size_t started = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    start_on_other_cpus(&work, &attributes);
    while (started + 1 < workers && pthread_create(&threads[started], &attributes, run_worker_thread, &work) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    run_tasks(&work);
    while (started)
        pthread_join(threads[--started], nullptr);
}

struct range_work {
    range_task *run;
    void *context;
    size_t count, range_size;
};

static void run_range(void *context, size_t task, size_t)
{
    const struct range_work *work = context;
    work->run(work->context, task * work->range_size, min_u64((task + 1) * work->range_size, work->count));
}

void run_on_ranges(size_t count, size_t range_size, range_task *run, void *context)
{
    run_in_parallel((count + range_size - 1) / range_size, run_range,
                    &(struct range_work){run, context, count, range_size});
}
