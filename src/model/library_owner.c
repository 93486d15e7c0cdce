#include "model/library_owner.h"

#include "util/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* The lists hold case-insensitive fnmatch patterns, separated by spaces. Names are stems: "/lib/libc-2.17.so" is "c".
 */

/* These belong to a JDK wherever they are. */
static constexpr char jdk_names[] =
    "j9*2[2-9] j9a2e j9ddr_misc* jclse*2[2-9] jclscar_2[2-9] ffi2[6-9] iverel2[2-9] cuda4j29 vmchk29 omrsig "
    "omrsubsig hythr hyprtshim2[2-9] hyzlib dbgwrapper* jvmtitest java javaw jvm jli jsig jitserver jimage awt "
    "awt_xawt awt_headless awt_lwawt jawt jdwp dt_socket dt_shmem fontmanager javajpeg mlib_image j2gss j2pcsc "
    "j2pkcs11 jaas jaas_nt jaas_unix jaasauth jsound jsoundalsa jsoundds jsvml management_ext management_agent "
    "management_rmi sunec sunmscapi syslookup fallbackLinker osxapp osxsecurity osxui osxkrb5 jncrypto "
    "java_crw_demo w2k_lsa_auth sspi_bridge JavaAccessBridge* ibmjgss* jpkcs11";

/* A JDK has libraries with these names, but so do systems and applications. */
static constexpr char ambiguous_jdk_names[] =
    "attach dcpr extnet freetype harfbuzz hprof instrument jpeg jsdt kcms lcms le management net nio npt osx "
    "prefs rmi sctp simdsort sleef splashscreen svml t2k unpack verify vmi wrappers zip";

/* These are a C or C++ runtime wherever they are, since applications bundle them. */
static constexpr char system_names[] =
    "c pthread pthreads gcc_s stdc++ c++ c++abi ld64 ld-linux* ld-musl* linux-vdso* linux-gate \\[vdso\\] dyld "
    "objc ntdll kernel32 kernelbase user32 gdi32 win32u advapi32 ws2_32 mswsock rpcrt4 combase ucrtbase msvcr* "
    "msvcp* vcruntime* CELQLIB CEEPLPKA CEEEV003";

static constexpr char ambiguous_system_names[] = "m dl rt resolv util ld z nss_* System dispatch";

static constexpr char system_paths[] = "*/gconv/* /System/Library/* /usr/lib/system/* libsystem_*.dylib";

static constexpr char system_directories[] =
    "/lib /lib64 /lib/*-linux-* /usr/lib /usr/lib64 /usr/lib/*-linux-* /usr/local/lib /usr/local/lib64 "
    "/opt/freeware/lib /opt/homebrew/lib ?:/Windows/System32 ?:/Windows/SysWOW64";

/* Directories that only a JDK has. */
static constexpr char vm_directories[] = "*/lib/default */lib/*/default */bin/default */compressedrefs */j9vm";

/* Where a JDK keeps its other libraries, relative to a home directory of any name. */
static constexpr char jdk_library_directories[] =
    "*/lib */bin */lib/amd64 */lib/i386 */lib/aarch64 */lib/arm */lib/ppc* */lib/s390*";

static bool matches_any(const char *text, const char *patterns, int flags)
{
    for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
        length = strcspn(patterns, " ");
        if (isalpha((unsigned char)*patterns) && strncasecmp(patterns, text, 1) != 0)
            continue;
        char pattern[64] = {};
        memcpy(pattern, patterns, min_u64(length, sizeof pattern - 1));
        if (fnmatch(pattern, text, FNM_CASEFOLD | flags) == 0)
            return true;
    }
    return false;
}

static const char *get_stem(const char *path, struct arena *arena)
{
    const char *name = get_base_name(path);
    name += starts_with(name, "lib") ? strlen("lib") : 0;
    size_t length = strcspn(name, ". ");
    for (size_t i = 0; i + 1 < length; i++)
        if (name[i] == '-' && isdigit((unsigned char)name[i + 1]))
            length = i;
    return arena_strndup(arena, name, length);
}

static char *copy_with_slashes(const char *path, size_t length, struct arena *arena)
{
    char *copy = arena_strndup(arena, path, length);
    for (char *backslash = copy; (backslash = strchr(backslash, '\\'));)
        *backslash = '/';
    return copy;
}

static bool is_inside(const char *directory, const char *parent)
{
    const size_t length = strlen(parent);
    return length > 1 && starts_with(directory, parent) && (directory[length] == '/' || !directory[length]);
}

/* `directory` holds a library with one of the ambiguous_jdk_names. */
static bool is_jdk_library_directory(const char *directory, bool is_java_home_known)
{
    /* A known java.home can still differ from the path by a symbolic link. */
    constexpr char jdk_paths[] = "*jdk* *jre* */jvm/* *java* *semeru*";
    return matches_any(directory, jdk_library_directories, 0) &&
           (!is_java_home_known || matches_any(directory, jdk_paths, 0));
}

enum j9t_owner get_library_owner(const char *path, const char *java_home)
{
    if (!path || !*get_base_name(path))
        return J9T_OWNER_UNKNOWN;
    SCOPED(arena_deinit) struct arena arena = {};
    const char *name = get_base_name(path), *stem = get_stem(path, &arena);
    const bool is_bare_name = name == path;
    const char *directory = copy_with_slashes(path, is_bare_name ? 0 : (size_t)(name - path) - 1, &arena);
    const bool is_in_system_directory = matches_any(directory, system_directories, FNM_PATHNAME);
    const bool is_versioned = string_contains(name, ".so.") || fnmatch("*-[0-9]*.so", name, 0) == 0;
    if (matches_any(stem, system_names, 0) || matches_any(path, system_paths, 0) ||
        (matches_any(stem, ambiguous_system_names, 0) && (is_bare_name || is_in_system_directory || is_versioned)))
        return J9T_OWNER_SYSTEM;
    if (matches_any(stem, jdk_names, 0) || matches_any(directory, vm_directories, 0))
        return J9T_OWNER_JDK;
    if (is_in_system_directory)
        return J9T_OWNER_THIRD_PARTY;
    if (java_home && is_inside(directory, copy_with_slashes(java_home, strlen(java_home), &arena)))
        return J9T_OWNER_JDK;
    if (matches_any(stem, ambiguous_jdk_names, 0) &&
        (is_bare_name ? !is_versioned : is_jdk_library_directory(directory, java_home)))
        return J9T_OWNER_JDK;
    return J9T_OWNER_THIRD_PARTY;
}

bool is_ffi_library(const char *path)
{
    /* JNA and JFFI extract their dispatchers to temporary files. */
    constexpr char names[] =
        "libffi[-.0-9]* ffi[-.0-9]* libffi *jnidispatch* jna[-0-9]* jffi* libjffi* libfallbackLinker*";
    return path && matches_any(get_base_name(path), names, 0);
}
