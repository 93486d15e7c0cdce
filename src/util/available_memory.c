#include "util/pages.h"

#include "util/text.h"

#include <string.h>
#include <sys/resource.h>

/* Returns the number after `key` at the start of a line, times `unit`; or `fallback` if there is none. */
static uint64_t read_number(const char *path, const char *key, uint64_t unit, uint64_t fallback)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fallback;
    char line[256];
    uint64_t number = 0;
    while (!number && fgets(line, sizeof line, file))
        if (starts_with(line, key))
            number = strtoull(line + strlen(key), nullptr, 10) * unit;
    fclose(file);
    return number ?: fallback;
}

static uint64_t subtract_saturating(uint64_t limit, uint64_t used)
{
    return limit - min_u64(limit, used);
}

static uint64_t get_rlimit_headroom(int resource, const char *usage_key)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit((__rlimit_resource_t)resource, &limit);
    return subtract_saturating(limit.rlim_cur, read_number("/proc/self/status", usage_key, 1024, 0));
}

struct cgroup_version {
    const char *controller; /* as a line of /proc/self/cgroup has it */
    const char *subdirectory, *limit_file, *usage_key;
};

/* Every ancestor's limit applies too. In a container, only the root may be visible. */
static uint64_t get_hierarchy_headroom(const char *root, const struct cgroup_version *version, char *cgroup)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    uint64_t headroom = UINT64_MAX;
    for (char *end = strchrnul(cgroup, '\n'); end; end = strrchr(cgroup, '/')) {
        *end = '\0';
        const char *directory = arena_printf(&arena, "%s%s%s", root, version->subdirectory, cgroup);
        const uint64_t limit =
            read_number(arena_printf(&arena, "%s/%s", directory, version->limit_file), "", 1, UINT64_MAX);
        const uint64_t used = read_number(arena_printf(&arena, "%s/memory.stat", directory), version->usage_key, 1, 0);
        headroom = min_u64(headroom, subtract_saturating(limit, used));
    }
    return headroom;
}

uint64_t get_cgroup_headroom(const char *membership_path, const char *root)
{
    static const struct cgroup_version versions[] = {
        {"0::", "", "memory.max", "anon "},
        {":memory:", "/memory", "memory.limit_in_bytes", "total_rss "},
    };
    uint64_t headroom = UINT64_MAX;
    FILE *file = fopen(membership_path, "re");
    if (!file)
        return headroom;
    for (char line[4096]; fgets(line, sizeof line, file);) {
        for (size_t i = 0; i < COUNT_OF(versions); i++) {
            char *controller = strstr(line, versions[i].controller);
            if (controller)
                headroom = min_u64(
                    headroom, get_hierarchy_headroom(root, &versions[i], controller + strlen(versions[i].controller)));
        }
    }
    fclose(file);
    return headroom;
}

uint64_t get_available_memory(void)
{
    const uint64_t machine = read_number("/proc/meminfo", "MemAvailable:", 1024, UINT64_MAX);
    const uint64_t cgroup = get_cgroup_headroom("/proc/self/cgroup", "/sys/fs/cgroup");
    const uint64_t process =
        min_u64(get_rlimit_headroom(RLIMIT_AS, "VmSize:"), get_rlimit_headroom(RLIMIT_DATA, "VmData:"));
    return min_u64(machine, min_u64(cgroup, process));
}
