#include "model/platform.h"

#include "util/text.h"

#include <string.h>

const char *get_arch_name(const char *jvm_text)
{
    static const char *const names[][2] = {
        {"amd64", "x86-64"},    {"x86_64", "x86-64"}, {"x86", "x86"},     {"aarch64", "aarch64"},
        {"ppc64le", "ppc64le"}, {"ppc64", "ppc64"},   {"s390x", "s390x"},
    };
    const size_t length = jvm_text ? strcspn(jvm_text, " -") : 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (length == strlen(names[i][0]) && starts_with(jvm_text, names[i][0]))
            return names[i][1];
    return nullptr;
}

const char *get_os_name(const char *jvm_text)
{
    static const char *const names[][2] = {
        {"Linux", "Linux"}, {"Windows", "Windows"}, {"Mac OS", "macOS"}, {"macOS", "macOS"},
        {"AIX", "AIX"},     {"z/OS", "z/OS"},       {"OS/390", "z/OS"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(jvm_text, names[i][0]))
            return names[i][1];
    return nullptr;
}
