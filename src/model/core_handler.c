#include "model/core_handler.h"

#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char *find_message(const struct j9t_failure *failure, const char *id)
{
    FOR_EACH(message, failure->messages)
        if (*message && starts_with(*message, id))
            return *message + strlen(id);
    return nullptr;
}

/* In every translation, the pid is the only number outside the quoted core_pattern, which starts with "|". */
static struct j9t_number parse_unquoted_number(const char *text)
{
    for (bool is_quoted = false; text && *text; text++) {
        is_quoted = *text == '|' || (is_quoted && *text != '"' && isascii(*text));
        if (!is_quoted && *text >= '1' && *text <= '9')
            return J9T_KNOWN(strtoull(text, nullptr, 10));
    }
    return (struct j9t_number){0};
}

struct j9t_number get_dump_child_pid(const struct j9t_failure *failure)
{
    const struct j9t_number pid = parse_unquoted_number(find_message(failure, "JVMPORT030W"));
    return pid.known ? pid : parse_unquoted_number(find_message(failure, "JVMPORT049I"));
}

const char *describe_core_retrieval(const struct j9t_failure *failure, struct arena *arena)
{
    const char *message = find_message(failure, "JVMPORT030W") ?: find_message(failure, "JVMPORT049I");
    const struct j9t_number pid = get_dump_child_pid(failure);
    if (!message)
        return nullptr;
    if (string_contains(message, "systemd-coredump") && pid.known) {
        return arena_printf(arena,
                            "systemd-coredump has the core, under the pid of the JVM's forked child. Run `coredumpctl "
                            "dump %" PRIu64 " --output core.%" PRIu64 "` on the host, and give j9triage that file too. "
                            "If the JVM ran in a container, the host's pid differs: find it by the time of the crash "
                            "in `coredumpctl list`.",
                            pid.value, pid.value);
    }
    if (string_contains(message, "apport"))
        return "Apport has the core. Give j9triage its report in /var/crash too, or the file in "
               "/var/lib/apport/coredump if the JDK is not from a package.";
    if (string_contains(message, "/cdc"))
        return "The Kubernetes core-dump-handler has the core. Give j9triage the zip file from its bucket too.";
    return "The host pipes cores to the program in /proc/sys/kernel/core_pattern. Retrieve this one from there, and "
           "give it to j9triage too.";
}

static bool is_absent_origin(const void *origin)
{
    return !((const struct j9t_origin *)origin)->handler;
}

static const struct member origin_members[] = {
    MAP_STRING("handler", j9t_origin, handler),
    MAP_STRING("host", j9t_origin, host),
    MAP_COUNT("pid", j9t_origin, pid),
    MAP_COUNT("time_ms", j9t_origin, time_ms),
    MAP_STRING("namespace", j9t_origin, pod_namespace),
    MAP_STRING("pod", j9t_origin, pod),
    MAP_STRINGS("images", j9t_origin, images),
    {},
};
const struct mapping origin_mapping = {OBJECT_MAPPING(j9t_origin, origin_members), .is_absent = is_absent_origin};
