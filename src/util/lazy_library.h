/*
 * Libraries that are loaded on first use. Most runs need none of them, and loading them all takes 5 ms.
 * The Makefile defines each one's soname.
 */
#pragma once

typedef void library_function(void);

/* Safe on any thread. Like the dynamic loader, it ends the program if the library or the function is missing. */
[[gnu::returns_nonnull]] library_function *find_library_function(const char *soname, const char *name);

/* Each gives a typed pointer to `function`. A lookup takes less than a microsecond. */
#define LAZY_FUNCTION(soname, function) ((typeof(function) *)find_library_function(soname, #function))
#define LIBARCHIVE(function) LAZY_FUNCTION(SONAME_archive, function)
#define CAPSTONE(function) LAZY_FUNCTION(SONAME_capstone, function)
#define LIBEDIT(function) LAZY_FUNCTION(SONAME_edit, function)
#define LIBXML2(function) LAZY_FUNCTION(SONAME_xml2, function)
