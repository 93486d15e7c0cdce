#include "render/memory.h"

#include "render/format.h"
#include "util/text.h"

#include <inttypes.h>

static constexpr size_t MAX_LISTED_COUNT = 15;
static constexpr uint64_t MIN_LISTED_BYTES = 32 << 10;

static const char *format_size_at(struct arena *arena, const json_t *object, const char *path)
{
    return json_get_path(object, path) ? format_size(arena, json_get_count(object, path)) : nullptr;
}

static void add_size_line(struct arena *arena, line_list *lines, const char *label, const char *size, const char *note)
{
    if (size)
        add_line(arena, lines, TONE_PLAIN,
                 append_if_present(arena, arena_printf(arena, "%-28s %12s", label, size), "  ", note, ""));
}

static void add_limit_lines(struct arena *arena, line_list *lines, const json_t *memory)
{
    const uint64_t required = json_get_count(memory, "required_bytes");
    const bool has_container_limit = json_get_path(memory, "container_limit");
    const uint64_t limit = json_get_count(memory, has_container_limit ? "container_limit" : "usable_memory");
    const char *margin = required > limit ? arena_printf(arena, "exceeded by %s once the heap is full",
                                                         format_size(arena, required - limit))
                                          : arena_printf(arena, "%s to spare", format_size(arena, limit - required));
    add_size_line(arena, lines, has_container_limit ? "Container limit" : "Machine or container memory",
                  limit ? format_size(arena, limit) : nullptr, margin);
    if (has_container_limit)
        add_size_line(arena, lines, "Container usage", format_size_at(arena, memory, "container_usage"),
                      append_if_present(arena, "with other processes and the page cache", "; peak ",
                                        format_size_at(arena, memory, "container_peak"), ""));
}

static struct block build_summary_block(struct arena *arena, const json_t *memory)
{
    static const char *const parts[][2] = {
        {"Classes", "class_bytes"}, {"Thread stacks", "thread_stack_bytes"}, {"Direct buffers", "direct_buffer_bytes"}};
    struct block block = {.title = "Native memory", .kind = BLOCK_LISTING};
    add_size_line(
        arena, &block.lines, "Java heap", format_size_at(arena, memory, "java_heap_bytes"),
        append_if_present(arena, nullptr, "", format_size_at(arena, memory, "heap_committed_bytes"), " committed"));
    uint64_t listed_bytes = json_get_count(memory, "java_heap_bytes");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        add_size_line(arena, &block.lines, parts[i][0], format_size_at(arena, memory, parts[i][1]), nullptr);
        listed_bytes += json_get_count(memory, parts[i][1]);
    }
    const uint64_t required = json_get_count(memory, "required_bytes");
    add_size_line(arena, &block.lines, "JIT, GC and the rest",
                  format_size(arena, required - min_u64(required, listed_bytes)), nullptr);
    add_size_line(arena, &block.lines, "Total with a full heap", format_size(arena, required),
                  "without what libraries allocate with malloc");
    add_limit_lines(arena, &block.lines, memory);
    return block;
}

static const char *format_growth(struct arena *arena, const json_t *category, uint64_t dump_count)
{
    const uint64_t bytes = json_get_count(category, "bytes"), first = json_get_count(category, "first_bytes");
    if (!json_get_path(category, "first_bytes") || bytes == first)
        return nullptr;
    const bool is_steady = dump_count > 2 && json_get_boolean(category, "always_grew");
    return arena_printf(arena, "%c%s%s", bytes > first ? '+' : '-',
                        format_size(arena, bytes > first ? bytes - first : first - bytes),
                        is_steady ? ", in every dump" : "");
}

static struct block build_categories_block(struct arena *arena, const json_t *memory)
{
    const uint64_t dump_count = json_get_count(memory, "dump_count"),
                   interval_ms = json_get_count(memory, "interval_ms");
    struct block block = {.title = "Categories", .kind = BLOCK_LISTING, .is_minor = true};
    if (dump_count > 1)
        block.title = append_if_present(
            arena, arena_printf(arena, "Categories, and their growth over %" PRIu64 " dumps", dump_count), " in ",
            interval_ms ? format_duration(arena, interval_ms) : nullptr, "");
    JSON_EACH(category, json_get_path(memory, "categories")) {
        const int indent = 2 * (int)min_u64(json_get_count(category, "depth"), 8);
        const char *text = arena_printf(arena, "%*s%-*s %12s %9" PRIu64 " allocations", indent, "", 44 - indent,
                                        json_get_string_or(category, "name", "?"),
                                        format_size(arena, json_get_count(category, "bytes")),
                                        json_get_count(category, "allocations"));
        add_line(arena, &block.lines, TONE_PLAIN,
                 append_if_present(arena, text, "  ", format_growth(arena, category, dump_count), ""));
    }
    return block;
}

static struct block build_mapped_block(struct arena *arena, const json_t *mapped)
{
    struct block block = {.title = "Address space", .kind = BLOCK_LISTING};
    add_size_line(arena, &block.lines, "Mapped files", format_size_at(arena, mapped, "file_bytes"), nullptr);
    add_size_line(arena, &block.lines, "Anonymous", format_size_at(arena, mapped, "anonymous_bytes"),
                  "reservations included");
    add_size_line(
        arena, &block.lines, "Used by malloc's arenas", format_size_at(arena, mapped, "malloc_arena_bytes"),
        arena_printf(arena, "in %s", format_count(arena, json_get_count(mapped, "malloc_arena_count"), "heap")));
    add_size_line(arena, &block.lines, "In no category", format_size_at(arena, mapped, "uncategorized_bytes"),
                  "an estimate: JNI code, zlib, other libraries, and what malloc keeps");
    return block;
}

static struct block build_owners_block(struct arena *arena, const json_t *owners)
{
    struct block block = {.title = "Java objects that own native memory", .kind = BLOCK_LISTING};
    JSON_EACH(owner, owners) {
        if (owner_index == MAX_LISTED_COUNT || json_get_count(owner, "bytes") < MIN_LISTED_BYTES)
            break;
        const char *holder = json_get_string(owner, "holder");
        add_line(arena, &block.lines, TONE_PLAIN,
                 arena_printf(arena, "%s%s in %" PRIu64 " %s, %s%s",
                              json_get_boolean(owner, "estimated") ? "about " : "",
                              format_size_at(arena, owner, "bytes"), json_get_count(owner, "instances"),
                              json_get_string(owner, "class"),
                              holder ? "held by " : "unreachable: a collection frees it", holder ?: ""));
        add_line(arena, &block.lines, TONE_FAINT,
                 append_if_present(arena, nullptr, "    ", json_get_string(owner, "path"), ""));
    }
    return block;
}

static struct block build_call_sites_block(struct arena *arena, const json_t *sites)
{
    struct block block = {.title = "The JVM's largest allocation call sites", .kind = BLOCK_LISTING};
    JSON_EACH(site, sites)
        if (site_index < MAX_LISTED_COUNT)
            add_line(arena, &block.lines, TONE_PLAIN,
                     arena_printf(arena, "%12s %9" PRIu64 " blocks  %s (%s)", format_size_at(arena, site, "bytes"),
                                  json_get_count(site, "blocks"), json_get_string(site, "name"),
                                  json_get_string(site, "category")));
    return block;
}

void render_memory(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {};
    block_list blocks = {};
    add_block(&arena, &blocks, build_summary_block(&arena, result));
    add_block(&arena, &blocks, build_owners_block(&arena, json_get_path(result, "owners")));
    add_block(&arena, &blocks, build_mapped_block(&arena, json_get_path(result, "mapped")));
    add_block(&arena, &blocks, build_categories_block(&arena, result));
    add_block(&arena, &blocks, build_call_sites_block(&arena, json_get_path(result, "call_sites")));
    FOR_EACH(block, blocks) {
        fprintf(out, "%s%s\n", block == blocks.items ? "" : "\n", block->title);
        FOR_EACH(line, block->lines)
            print_escaped_line(out, arena_printf(&arena, "  %s", line->text));
    }
}

static struct block build_gc_block(struct arena *arena, const json_t *history)
{
    const uint64_t duration_ms = json_get_count(history, "duration_ms");
    const double pause_percent = 100 * (double)json_get_count(history, "pause_ms") / (double)max_u64(duration_ms, 1);
    struct block block = {.title = "Garbage collection", .kind = BLOCK_ITEMS};
    add_line(arena, &block.lines, TONE_PLAIN,
             arena_printf(arena, "%s in %s, %" PRIu64 " of them global.",
                          format_count(arena, json_get_count(history, "collection_count"), "collection"),
                          format_duration(arena, duration_ms), json_get_count(history, "global_count")));
    add_line(arena, &block.lines, TONE_PLAIN,
             arena_printf(arena, "Pauses took %.1f%% of the time; the longest took %s.", pause_percent,
                          format_duration(arena, json_get_count(history, "max_pause_ms"))));
    add_line(arena, &block.lines, TONE_PLAIN,
             arena_printf(arena, "%s was in use after the last collection%s.",
                          append_if_present(arena, format_size(arena, json_get_count(history, "final_used_bytes")),
                                            " of ", format_size_at(arena, history, "heap_limit"), ""),
                          json_get_count(history, "failed_allocation_count") ? " before an allocation failed" : ""));
    return block;
}

void add_memory_blocks(struct arena *arena, block_list *blocks, const json_t *incident)
{
    const json_t *memory = json_get_path(incident, "native_memory"), *history = json_get_path(incident, "gc_history");
    if (history)
        add_block(arena, blocks, build_gc_block(arena, history));
    if (memory) {
        add_block(arena, blocks, build_summary_block(arena, memory));
        add_block(arena, blocks, build_categories_block(arena, memory));
    }
}
