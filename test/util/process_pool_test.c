#include "support/suite.h"
#include "util/process_pool.h"
#include "util/text.h"

#include <signal.h>
#include <unistd.h>

enum { DIES = 1, HANGS = 3, EXITS = 4, COUNT = 7 };

static json_t *run(struct jobs *jobs, size_t index)
{
    (void)jobs;
    if (index == DIES)
        raise(SIGUSR1);
    if (index == HANGS)
        pause();
    if (index == EXITS)
        _exit(3);
    return json_pack("{si}", "index", (int)index);
}

START_TEST(a_bad_job_costs_one_result)
{
    json_auto_t *results = run_jobs(&(struct jobs){"", COUNT, true, run}, (struct job_limits){2, 1});
    struct error error;
    ck_assert(!check_job_result(json_array_get(results, DIES), &error) && error.code == ERROR_INTERNAL);
    ck_assert(!check_job_result(json_array_get(results, HANGS), &error) && error.code == ERROR_TIMEOUT);
    ck_assert(!check_job_result(json_array_get(results, EXITS), &error) && string_contains(error.message, "status 3"));
    for (size_t i = 0; i < COUNT; i++) {
        const json_t *index = json_object_get(json_array_get(results, i), "index");
        ck_assert(i == DIES || i == HANGS || i == EXITS || (index && json_integer_value(index) == (json_int_t)i));
    }
}
END_TEST

SUITE("jobs", a_bad_job_costs_one_result)
