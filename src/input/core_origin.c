#include "input/core_origin.h"

#include "model/archived_file.h"
#include "util/json.h"

#include <fnmatch.h>
#include <sys/xattr.h>

static constexpr size_t MAX_NAME_LENGTH = 512;

void core_origins_deinit(struct core_origins *origins)
{
    string_map_deinit(&origins->by_core_path);
}

static struct j9t_origin *get_origin_slot(struct core_origins *origins, const char *core_path, const char *handler)
{
    uint64_t *slot = string_map_slot(&origins->by_core_path, arena_strdup(origins->arena, core_path));
    if (!*slot) {
        PUSH(origins->arena, origins->list, (struct j9t_origin){.handler = handler});
        *slot = origins->list.count;
    }
    return &origins->list.items[*slot - 1];
}

struct j9t_origin core_origins_get(const struct core_origins *origins, const char *core_path)
{
    const uint64_t *slot = string_map_find(&origins->by_core_path, core_path);
    return slot ? origins->list.items[*slot - 1] : (struct j9t_origin){0};
}

/* Returns a copy of `text` if it has the grammar of a host, pod or image name; otherwise nullptr. */
static const char *copy_name(struct arena *arena, const char *text)
{
    const bool is_name = text && strlen(text) <= MAX_NAME_LENGTH &&
                         fnmatch("+([[:alnum:]._:/-])?(@sha256:+([[:xdigit:]]))", text, FNM_EXTMATCH) == 0;
    return is_name ? arena_strdup(arena, text) : nullptr;
}

static struct j9t_number parse_count(const char *text, uint64_t multiplier, uint64_t divisor)
{
    const uint64_t value = text ? strtoull(text, nullptr, 10) : 0;
    return (struct j9t_number){value != 0, value * multiplier / divisor};
}

static const char *read_attribute(struct arena *arena, int descriptor, const char *name)
{
    char value[MAX_NAME_LENGTH];
    const ssize_t size = fgetxattr(descriptor, name, value, sizeof value);
    return size > 0 ? arena_strndup(arena, value, (size_t)size) : nullptr;
}

/* The name is core.COMM.UID.BOOT_ID.PID.MICROSECONDS. A copy may have lost the attributes, and a renamed file the name.
 */
void core_origins_add_core(struct core_origins *origins, const struct artifact *artifact)
{
    struct arena *arena = origins->arena;
    const int descriptor = artifact->archive_depth ? -1 : artifact->file_descriptor;
    const char *pid = read_attribute(arena, descriptor, "user.coredump.pid");
    const char *time = read_attribute(arena, descriptor, "user.coredump.timestamp");
    char name_pid[11], name_time[20];
    if (!pid && sscanf(get_entry_base_name(artifact->path), "core.%*[^.].%*[0-9].%*32[0-9a-f].%10[0-9].%19[0-9]",
                       name_pid, name_time) == 2) {
        pid = name_pid;
        time = name_time;
    }
    if (!pid)
        return;
    struct j9t_origin *origin = get_origin_slot(origins, artifact->path, "systemd-coredump");
    origin->pid = parse_count(pid, 1, 1);
    origin->time_ms = parse_count(time, 1, 1000);
    origin->host = copy_name(arena, read_attribute(arena, descriptor, "user.coredump.hostname"));
}

static void read_dump_info(struct j9t_origin *origin, const json_t *json, struct arena *arena)
{
    origin->host = copy_name(arena, json_get_string(json, "node_hostname"));
    origin->pod = origin->pod ?: copy_name(arena, json_get_string(json, "hostname"));
    origin->pid = parse_count(json_get_string(json, "real_pid"), 1, 1);
    origin->time_ms = parse_count(json_get_string(json, "timestamp"), 1000, 1);
}

static void read_pod_info(struct j9t_origin *origin, const json_t *json, struct arena *arena)
{
    origin->pod = copy_name(arena, json_get_string(json, "metadata.name")) ?: origin->pod;
    origin->pod_namespace = copy_name(arena, json_get_string(json, "metadata.namespace"));
}

/* There is one for each container of the pod, and nothing says which one crashed. */
static void read_image_info(struct j9t_origin *origin, const json_t *json, struct arena *arena)
{
    const json_t *name =
        json_array_get(json_object_get(json, "repoTags"), 0) ?: json_array_get(json_object_get(json, "repoDigests"), 0);
    const char *image = copy_name(arena, json_string_value(name ?: json_object_get(json, "id")));
    if (image)
        PUSH(arena, origin->images, image);
}

static size_t read_json_bytes(void *bytes_ret, size_t size, void *stream)
{
    return stream_read(stream, bytes_ret, size);
}

/* Beside NAME.core, they are NAME-dump-info.json, NAME-pod-info.json and NAME-0-image-info.json. */
bool core_origins_add_metadata(struct core_origins *origins, const struct artifact *artifact)
{
    static const struct {
        const char *suffix;
        void (*read)(struct j9t_origin *origin, const json_t *json, struct arena *arena);
    } files[] = {
        {"-dump-info.json", read_dump_info},
        {"-pod-info.json", read_pod_info},
        {"-image-info.json", read_image_info},
    };
    const char *path = artifact->path;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!ends_with(path, files[i].suffix) || artifact->stream->head[0] != '{')
            continue;
        const char *end = path + strlen(path) - strlen(files[i].suffix);
        if (files[i].read == read_image_info)
            end = memrchr(path, '-', (size_t)(end - path)) ?: end;
        json_auto_t *json = json_load_callback(read_json_bytes, artifact->stream, 0, nullptr);
        const char *core_path = arena_printf(origins->arena, "%.*s.core", (int)(end - path), path);
        files[i].read(get_origin_slot(origins, core_path, "core-dump-handler"), json, origins->arena);
        return true;
    }
    return false;
}
