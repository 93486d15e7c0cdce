#include "util/process_pool.h"

#include "util/arena.h"
#include "util/json.h"
#include "util/json_internal.h"
#include "util/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 200, READ_SIZE = 64 * 1024 };

/* The parent sends a job's index. The child responds with one line of JSON. */
struct child {
    pid_t pid; /* 0 if there is none */
    int socket;
    bool is_busy;
    size_t job;
    uint64_t deadline_ms;
    char *response;
    size_t response_size;
};

struct pool {
    struct jobs *jobs;
    struct job_limits limits;
    struct child *children;
    json_t *results;
    size_t started, finished;
    struct progress progress;
};

[[noreturn]] static void serve_jobs(struct jobs *jobs, int socket)
{
    FILE *out = fdopen(socket, "w");
    if (!out)
        _exit(1);
    __fsetlocking(out, FSETLOCKING_BYCALLER);
    setvbuf(out, xreallocarray(nullptr, READ_SIZE, 1), _IOFBF, READ_SIZE);
    size_t index;
    while (TEMP_FAILURE_RETRY(recv(socket, &index, sizeof index, MSG_WAITALL)) == sizeof index) {
        json_t *result = jobs->run(jobs, index);
        json_dumpf(result, out, JSON_COMPACT);
        fputc('\n', out);
        if (fflush(out) != 0 || !jobs->share_children)
            break;
        json_decref(result);
    }
    _exit(0);
}

static bool start_child(struct pool *pool, struct child *child)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    const pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
            _exit(1);
        /* The parent reports signals. */
        signal(SIGBUS, SIG_DFL);
        signal(SIGINT, SIG_IGN);
        signal(SIGHUP, SIG_IGN);
        signal(SIGTERM, SIG_DFL);
        /* What a plugin prints must not land in the report. */
        dup2(STDERR_FILENO, STDOUT_FILENO);
        close(sockets[0]);
        serve_jobs(pool->jobs, sockets[1]);
    }
    close(sockets[1]);
    if (pid < 0)
        close(sockets[0]);
    else
        *child = (struct child){.pid = pid, .socket = sockets[0]};
    return pid > 0;
}

/* Returns its wait status. */
static int stop_child(struct child *child)
{
    int status = 0;
    kill(child->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    close(child->socket);
    free(child->response);
    *child = (struct child){0};
    return status;
}

static void finish_job(struct pool *pool, size_t job, json_t *result)
{
    json_array_set_new(pool->results, job, result);
    pool->finished++;
    progress_add(&pool->progress, 1);
}

json_t *job_error_to_json(const struct error *error)
{
    return json_pack("{si so}", "error_code", (int)error->code, "error", json_string_or_null(error->message));
}

bool check_job_result(const json_t *result, struct error *error)
{
    const char *message = json_get_string(result, "error");
    return !message ||
           FAIL(error, (enum error_code)json_integer_value(json_object_get(result, "error_code")), "%s", message);
}

#define JOB_ERROR(...)                   \
    ({                                   \
        struct error error_;             \
        error_set(&error_, __VA_ARGS__); \
        job_error_to_json(&error_);      \
    })

static void start_job(struct pool *pool, struct child *child)
{
    const size_t job = pool->started++;
    if (!child->pid && !start_child(pool, child)) {
        finish_job(pool, job, JOB_ERROR(ERROR_IO, "cannot start a process for it: %s", strerror(errno)));
        return;
    }
    child->is_busy = true;
    child->job = job;
    child->response_size = 0;
    child->deadline_ms = pool->limits.seconds ? get_monotonic_ms() + pool->limits.seconds * 1000 : UINT64_MAX;
    send(child->socket, &job, sizeof job, MSG_NOSIGNAL); /* if this fails, so does the next read */
}

static json_t *describe_child_exit(int status)
{
    if (!WIFSIGNALED(status))
        return JOB_ERROR(ERROR_INTERNAL, "the analysis ended early, with status %d", WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGBUS)
        return JOB_ERROR(ERROR_IO, "the file shrank or became unreadable while it was in use");
    if (WTERMSIG(status) == SIGKILL)
        return JOB_ERROR(ERROR_INTERNAL, "the analysis was killed, perhaps for lack of memory; try fewer --jobs");
    return JOB_ERROR(ERROR_INTERNAL, "the analysis crashed (%s): a fault in j9triage or in a plugin",
                     strsignal(WTERMSIG(status)));
}

static void read_response(struct pool *pool, struct child *child)
{
    const size_t job = child->job;
    child->response = xreallocarray(child->response, child->response_size + READ_SIZE, 1);
    const ssize_t size = TEMP_FAILURE_RETRY(read(child->socket, child->response + child->response_size, READ_SIZE));
    if (size <= 0) {
        finish_job(pool, job, describe_child_exit(stop_child(child)));
        return;
    }
    child->response_size += (size_t)size;
    if (child->response[child->response_size - 1] != '\n')
        return;
    const bool is_reused = pool->jobs->share_children && pool->started < pool->jobs->count;
    if (!is_reused)
        kill(child->pid, SIGKILL); /* the kernel frees its memory while the response is parsed */
    json_t *result = json_parse_internal(child->response, child->response_size);
    finish_job(pool, job, result ? result : JOB_ERROR(ERROR_INTERNAL, "the analysis returned invalid JSON"));
    child->is_busy = false;
    if (!is_reused)
        stop_child(child);
}

static void wait_for_responses(struct pool *pool, struct pollfd *polled)
{
    for (size_t i = 0; i < pool->limits.at_once; i++)
        polled[i] = (struct pollfd){.fd = pool->children[i].is_busy ? pool->children[i].socket : -1, .events = POLLIN};
    poll(polled, pool->limits.at_once, TICK_MS);
    progress_add(&pool->progress, 0);
    for (size_t i = 0; i < pool->limits.at_once; i++) {
        struct child *child = &pool->children[i];
        if (polled[i].revents) {
            read_response(pool, child);
        } else if (child->is_busy && get_monotonic_ms() > child->deadline_ms) {
            finish_job(pool, child->job,
                       JOB_ERROR(ERROR_TIMEOUT, "the analysis timed out after %" PRIu64 " s; see --timeout",
                                 pool->limits.seconds));
            stop_child(child);
        }
    }
}

static void run_in_children(struct pool *pool)
{
    pool->children = xcalloc(pool->limits.at_once, sizeof *pool->children);
    struct pollfd *polled = xcalloc(pool->limits.at_once, sizeof *polled);
    while (pool->finished < pool->jobs->count) {
        for (size_t i = 0; i < pool->limits.at_once && pool->started < pool->jobs->count; i++)
            if (!pool->children[i].is_busy)
                start_job(pool, &pool->children[i]);
        if (pool->finished < pool->started)
            wait_for_responses(pool, polled);
    }
    for (size_t i = 0; i < pool->limits.at_once; i++)
        if (pool->children[i].pid)
            stop_child(&pool->children[i]);
    free(polled);
    free(pool->children);
}

json_t *run_jobs(struct jobs *jobs, struct job_limits limits)
{
    struct pool pool = {.jobs = jobs, .limits = {min_u64(limits.at_once, jobs->count), limits.seconds}};
    pool.results = json_array();
    for (size_t i = 0; i < jobs->count; i++)
        json_array_append_new(pool.results, json_null());
    progress_start(&pool.progress, jobs->label, jobs->count);
    if (limits.seconds || limits.at_once > 1) {
        run_in_children(&pool);
    } else {
        for (size_t i = 0; i < jobs->count; i++)
            finish_job(&pool, i, jobs->run(jobs, i));
    }
    progress_clear(&pool.progress);
    return pool.results;
}
