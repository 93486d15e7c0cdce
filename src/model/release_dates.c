#include "model/release_dates.h"

#include "model/release.h"
#include "util/macros.h"

/* The date of the merge base of each release's tag and the main branch. */
static const struct {
    const char *release;
    uint32_t date;
} branch_dates[] = {
    {"0.8.0", 20180228},  {"0.9.0", 20180726},  {"0.10.0", 20180929}, {"0.11.0", 20181019}, {"0.12.0", 20190123},
    {"0.13.0", 20190305}, {"0.14.0", 20190323}, {"0.15.0", 20190626}, {"0.16.0", 20190828}, {"0.17.0", 20191002},
    {"0.18.0", 20191219}, {"0.19.0", 20200209}, {"0.20.0", 20200310}, {"0.21.0", 20200605}, {"0.22.0", 20200814},
    {"0.23.0", 20200919}, {"0.24.0", 20201207}, {"0.25.0", 20210208}, {"0.26.0", 20210305}, {"0.27.0", 20210605},
    {"0.29.0", 20210922}, {"0.30.0", 20211203}, {"0.32.0", 20220228}, {"0.33.0", 20220520}, {"0.35.0", 20220922},
    {"0.36.0", 20221128}, {"0.37.0", 20230217}, {"0.38.0", 20230217}, {"0.39.0", 20230516}, {"0.40.0", 20230606},
    {"0.41.0", 20230825}, {"0.42.0", 20231116}, {"0.43.0", 20231116}, {"0.44.0", 20240220}, {"0.45.0", 20240220},
    {"0.46.0", 20240523}, {"0.47.0", 20240711}, {"0.48.0", 20240816}, {"0.49.0", 20241118}, {"0.51.0", 20250224},
    {"0.53.0", 20250523}, {"0.54.0", 20250721}, {"0.55.0", 20250721}, {"0.56.0", 20250823}, {"0.57.0", 20251117},
    {"0.58.0", 20260128}, {"0.59.0", 20260221}, {"0.60.0", 20260601},
};

uint32_t get_branch_date(const char *release)
{
    uint32_t date = 0;
    for (size_t i = 0; release && i < COUNT_OF(branch_dates); i++)
        date = compare_releases(branch_dates[i].release, release) <= 0 ? branch_dates[i].date : date;
    return date;
}

enum j9t_answer is_older_than_release(const struct j9t_vm *vm, const char *release)
{
    if (vm->release)
        return compare_releases(vm->release, release) < 0 ? J9T_YES : J9T_NO;
    for (size_t i = 0; vm->build_date.known && i < COUNT_OF(branch_dates); i++)
        if (compare_releases(branch_dates[i].release, release) <= 0 && vm->build_date.value < branch_dates[i].date)
            return J9T_YES;
    return J9T_UNKNOWN;
}
