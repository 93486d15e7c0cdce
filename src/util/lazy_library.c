#include "util/lazy_library.h"

#include "util/error.h"

#include <dlfcn.h>

library_function *find_library_function(const char *soname, const char *name)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NODELETE);
    library_function *function = library ? (library_function *)dlsym(library, name) : nullptr;
    if (!function)
        exit_with_fatal_error(dlerror() ?: name);
    return function;
}
