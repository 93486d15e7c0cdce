#pragma once

#include <check.h>
#include <stdlib.h>

/* Ends a test file: SUITE("arena", first_test, second_test) runs those tests as its main(). */
#define SUITE(name, ...)                                     \
    int main(void)                                           \
    {                                                        \
        const TTest *const tests[] = {__VA_ARGS__, nullptr}; \
        return run_suite(name, tests);                       \
    }

int run_suite(const char *name, const TTest *const *tests);
