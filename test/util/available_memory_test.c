#include "support/suite.h"
#include "util/pages.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

START_TEST(the_tightest_ancestor_cgroup_counts)
{
    char root[] = "/tmp/j9triage-cgroup-XXXXXX";
    ck_assert(mkdtemp(root) && chdir(root) == 0 && mkdir("slice", 0700) == 0 && mkdir("slice/unit", 0700) == 0);
    write_file("membership", "0::/slice/unit\n");
    write_file("slice/unit/memory.max", "max\n");
    ck_assert_uint_eq(get_cgroup_headroom("membership", "."), UINT64_MAX);
    write_file("memory.max", "9000\n");
    write_file("slice/memory.max", "5000\n");
    write_file("slice/memory.stat", "file 7\nanon 1000\n");
    ck_assert_uint_eq(get_cgroup_headroom("membership", "."), 4000);
    ck_assert(mkdir("memory", 0700) == 0);
    write_file("membership", "5:cpu:/\n4:memory:/docker/invisible\n");
    write_file("memory/memory.limit_in_bytes", "700\n");
    ck_assert_uint_eq(get_cgroup_headroom("membership", "."), 700);
    ck_assert(nftw(root, remove_entry, 4, FTW_DEPTH) == 0);
}
END_TEST

SUITE("available memory", the_tightest_ancestor_cgroup_counts)
