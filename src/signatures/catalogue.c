#include "signatures/catalogue.h"

#include "signatures/rules/rule.h"
#include "signatures/rules/validate.h"
#include "util/assets.h"
#include "util/json_internal.h"
#include "util/text.h"

#include <dirent.h>
#include <dlfcn.h>

/* A user's signature replaces a built-in one with its id, so that a later release's new ids break no rule file. */
static bool add_entry(struct catalogue *catalogue, struct catalogue_entry entry, struct error *error)
{
    uint64_t *position = string_map_slot(&catalogue->ids, entry.signature.id);
    if (!*position) {
        PUSH(&catalogue->arena, catalogue->entries, entry);
        *position = catalogue->entries.count;
        return true;
    }
    struct catalogue_entry *existing = &catalogue->entries.items[*position - 1];
    if (existing->source || !entry.source)
        return FAIL(error, ERROR_INVALID_ARGUMENT, "%s: duplicate signature id %s",
                    entry.source ?: "built-in signatures", entry.signature.id);
    *existing = entry;
    return true;
}

static bool add_plugin(struct catalogue *catalogue, const struct j9t_plugin *plugin, const char *source,
                       struct error *error)
{
    if (plugin->api_version != J9T_API_VERSION)
        return FAIL(
            error, ERROR_UNSUPPORTED,
            "%s: the plugin was built for version %u of the plugin API, but this j9triage has version %d; recompile it",
            source ?: "built-in plugin", plugin->api_version, J9T_API_VERSION);
    if (plugin->required_revision > J9T_API_REVISION)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s: the plugin requires revision %u of the plugin API, but this j9triage has revision %d", source,
                    plugin->required_revision, J9T_API_REVISION);
    for (size_t i = 0; i < plugin->signature_count; i++) {
        struct j9t_signature signature = {};
        memcpy(&signature, (const char *)plugin->signatures + i * plugin->signature_size,
               min_u64(plugin->signature_size, sizeof signature));
        if (!signature.id || !signature.title || !signature.examine)
            return FAIL(error, ERROR_INVALID_ARGUMENT, "%s: signature %zu lacks an id, a title or a function", source,
                        i + 1);
        if (!add_entry(catalogue, (struct catalogue_entry){signature, nullptr, source}, error))
            return false;
    }
    return true;
}

static bool load_plugin(struct catalogue *catalogue, const char *path, struct error *error)
{
    /* Without a slash, dlopen would search the library path. */
    void *library =
        dlopen(strchr(path, '/') ? path : arena_printf(&catalogue->arena, "./%s", path), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(error, ERROR_IO, "%s", dlerror());
    PUSH(&catalogue->arena, catalogue->libraries, library);
    const struct j9t_plugin *plugin = dlsym(library, "j9triage_plugin");
    if (!plugin)
        return FAIL(error, ERROR_WRONG_FORMAT, "%s: not a j9triage plugin, since it has no J9T_PLUGIN", path);
    return add_plugin(catalogue, plugin, path, error);
}

/* Takes ownership of `file`. Built-in rules, which have no `source`, are validated by the tests and not at every start.
 */
static bool add_rules(struct catalogue *catalogue, json_t *file, const char *source, struct error *error)
{
    PUSH(&catalogue->arena, catalogue->rule_files, file);
    if (source && (!file || !validate_rules(file, error)))
        return FAIL(error, error->code, "%s: %s", source, error->message);
    if (!file)
        return FAIL(error, ERROR_INTERNAL, "built-in rules: not valid JSON");
    const json_t *rules = json_object_get(file, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        if (!add_entry(catalogue, (struct catalogue_entry){get_rule_signature(rule), rule, source}, error))
            return false;
    }
    return true;
}

static int is_rules_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && ends_with(entry->d_name, ".json");
}

static bool load_rules(struct catalogue *catalogue, const char *path, struct error *error)
{
    struct dirent **names;
    const int count = scandir(path, &names, is_rules_file, alphasort);
    if (count < 0)
        return add_rules(catalogue, json_read_file(path, error), path, error);
    bool loaded = count > 0 || FAIL(error, ERROR_NOT_FOUND, "%s: the directory has no .json file", path);
    for (int i = 0; i < count; i++) {
        const char *file = arena_printf(&catalogue->arena, "%s/%s", path, names[i]->d_name);
        loaded = loaded && add_rules(catalogue, json_read_file(file, error), file, error);
        free(names[i]);
    }
    free(names);
    return loaded;
}

static bool validate_implied_ids(const struct catalogue *catalogue, struct error *error)
{
    FOR_EACH(entry, catalogue->entries)
        if (entry->signature.implies && !string_map_find(&catalogue->ids, entry->signature.implies))
            return FAIL(error, ERROR_INVALID_ARGUMENT, "%s: signature %s implies the unknown id %s",
                        entry->source ?: "built-in signatures", entry->signature.id, entry->signature.implies);
    return true;
}

struct catalogue *catalogue_create(j9t_texts rule_paths, j9t_texts plugin_paths, struct error *error)
{
    struct catalogue *catalogue = xcalloc(1, sizeof *catalogue);
    catalogue->matcher = ARENA_NEW(&catalogue->arena, struct regex_matcher, 1);
    bool loaded = true;
    for (size_t i = 0; loaded && built_in_plugins[i]; i++)
        loaded = add_plugin(catalogue, built_in_plugins[i], nullptr, error);
    for (const struct asset *asset = assets; loaded && asset->path; asset++)
        if (starts_with(asset->path, "plugins/rules/"))
            loaded = add_rules(catalogue, json_parse_internal(asset->text, asset->size), nullptr, error);
    for (size_t i = 0; loaded && i < rule_paths.count; i++)
        loaded = load_rules(catalogue, rule_paths.items[i], error);
    for (size_t i = 0; loaded && i < plugin_paths.count; i++)
        loaded = load_plugin(catalogue, plugin_paths.items[i], error);
    if (loaded && validate_implied_ids(catalogue, error))
        return catalogue;
    catalogue_destroy(catalogue);
    return nullptr;
}

void catalogue_destroy(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    FOR_EACH(file, catalogue->rule_files)
        json_decref(*file);
    FOR_EACH(library, catalogue->libraries)
        dlclose(*library);
    regex_matcher_deinit(catalogue->matcher);
    string_map_deinit(&catalogue->ids);
    arena_deinit(&catalogue->arena);
    free(catalogue);
}
