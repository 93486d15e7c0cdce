#include "model/release.h"

#include "model/platform.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

int compare_releases(const char *a, const char *b)
{
    return strverscmp(a, b);
}

/* Returns the length of the "0.51.0" at the start of `text`, or 0. */
static size_t get_release_length(const char *text)
{
    const size_t minor_end = strlen("0.") + strspn(text + strlen("0."), DIGITS);
    const size_t patch_length = text[minor_end] == '.' ? strspn(text + minor_end + 1, DIGITS) : 0;
    return minor_end > strlen("0.") && patch_length ? minor_end + 1 + patch_length : 0;
}

const char *parse_release(struct arena *arena, const char *text)
{
    for (const char *at = text; at && (at = strstr(at, "0.")); at++) {
        const size_t offset = (size_t)(at - text);
        const bool is_tag = offset >= strlen("openj9-") && starts_with(at - strlen("openj9-"), "openj9-");
        const bool is_branch = offset >= 1 && at[-1] == 'v' && (offset == 1 || !isalnum((unsigned char)at[-2]));
        const size_t length = is_tag || is_branch ? get_release_length(at) : 0;
        if (!length)
            continue;
        const bool is_prerelease = starts_with(at + length, "-m") || starts_with(at + length, "-rc");
        return is_prerelease ? nullptr : arena_strndup(arena, at, length);
    }
    return nullptr;
}

/* "20250415_458", or "jvmxa6460sr9-20110624_85526" in IBM Java 6. */
static struct j9t_number parse_build_date(const char *word)
{
    const char *dash = starts_with(word, "jvm") ? strpbrk(word, "- ") : nullptr;
    const char *date = dash && *dash == '-' ? dash + 1 : word;
    const bool is_date = starts_with(date, "20") && strspn(date, DIGITS) == 8 && date[8] == '_';
    return is_date ? J9T_KNOWN(strtoull(date, nullptr, 10)) : (struct j9t_number){0};
}

static struct j9t_number parse_java_version(const char *word)
{
    const char *number = starts_with(word, "JRE ") || starts_with(word, "J2RE ") ? strchr(word, ' ') + 1 : "";
    const uint64_t version = strtoull(number + (starts_with(number, "1.") ? strlen("1.") : 0), nullptr, 10);
    return (struct j9t_number){version != 0, version};
}

void parse_version_line(struct arena *arena, const char *text, struct j9t_vm *vm)
{
    vm->release = vm->release ?: parse_release(arena, text);
    for (const char *word = text; word && *word; word += strcspn(word, " "), word += strspn(word, " ")) {
        vm->java_version = vm->java_version.known ? vm->java_version : parse_java_version(word);
        vm->build_date = vm->build_date.known ? vm->build_date : parse_build_date(word);
        vm->os = vm->os ?: get_os_name(word);
        vm->arch = vm->arch ?: get_arch_name(word);
    }
    if (!vm->compressed_references && string_contains(text, " Compressed References "))
        vm->compressed_references = J9T_YES;
}
