/* !classloaderssummary */
#include "shell/classes.h"
#include "shell/command.h"
#include "shell/table.h"
#include "vm/containers.h"

enum { ROM_CLASS_SEGMENT = 0x20000 };

struct segment_totals {
    uint64_t ram_count, ram_bytes, rom_count, rom_bytes;
};

/* All loaders whose Java objects are of one class. */
struct loader_kind {
    const char *name;
    uint64_t loaders, classes;
    struct segment_totals segments;
};

struct summary {
    LIST(struct loader_kind) kinds;
    struct map index_of_loader;
    struct segment_totals total;
    address_list loaders;
    int name_width;
};

static struct loader_kind *kind_of(const struct summary *summary, uint64_t loader)
{
    const uint64_t *index = map_find(&summary->index_of_loader, loader);
    return index ? &summary->kinds.items[*index] : nullptr;
}

static void group_loaders(struct shell *shell, struct summary *summary)
{
    SCOPED(string_map_deinit) struct string_map by_name = {0};
    const address_list loaders = vm_class_loaders(shell->vm);
    FOR_EACH(loader, loaders) {
        const char *name = loader_name(shell->vm, *loader) ?: "<unknown>";
        name = string_equals(name, "<bootstrap>") ? "*System*" : name;
        if (!string_map_find(&by_name, name)) {
            *string_map_slot(&by_name, name) = summary->kinds.count;
            PUSH(shell->arena, summary->kinds, (struct loader_kind){.name = name});
        }
        const uint64_t index = *map_slot(&summary->index_of_loader, *loader) = *string_map_slot(&by_name, name);
        summary->kinds.items[index].loaders++;
        summary->name_width = (int)max_u64((uint64_t)summary->name_width, strlen(name));
    }
    summary->loaders = loaders;
}

static void add_segment(struct segment_totals *totals, bool is_ram, uint64_t size)
{
    *(is_ram ? &totals->ram_count : &totals->rom_count) += 1;
    *(is_ram ? &totals->ram_bytes : &totals->rom_bytes) += size;
}

static void count_segments(struct shell *shell, struct reader *reader, struct summary *summary, uint64_t loader)
{
    const struct vm *vm = shell->vm;
    struct loader_kind *kind = kind_of(summary, loader);
    uint64_t segment = get_named(shell, reader, loader, "J9ClassLoader", "classSegments");
    for (struct loop_guard guard = {0}; kind && has_next_node(&guard, reader, segment);
         segment = get_named(shell, reader, segment, "J9MemorySegment", "nextSegmentInClassLoader")) {
        const uint64_t type = GET(vm, reader, segment, J9MemorySegment, type);
        const uint64_t size = get_named(shell, reader, segment, "J9MemorySegment", "size");
        const bool is_ram = type & VALUE_OF(vm, MEMORY_TYPE_RAM_CLASS);
        if (GET(vm, reader, segment, J9MemorySegment, classLoader) != loader)
            reader_fail(reader, READ_INVALID, segment);
        else if (is_ram || (type & ROM_CLASS_SEGMENT)) {
            add_segment(&kind->segments, is_ram, size);
            add_segment(&summary->total, is_ram, size);
        }
    }
}

static void count_classes(struct shell *shell, const struct summary *summary)
{
    const struct class_list *list = vm_classes(shell->vm);
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(shell->vm, listed->address);
        struct loader_kind *kind = class ? kind_of(summary, class->loader) : nullptr;
        if (kind)
            kind->classes++;
    }
}

static void print_kinds(struct shell *shell, const struct summary *summary, bool with_segments)
{
    shell_print_line(shell, "<num, %-*s, # Classloaders, # Loaded Classes, %sTotal Segments, Segments memory>",
                     summary->name_width, "Classloader name",
                     with_segments ? "# RAM Segments, RAM Segment memory, # ROM Segments, ROM Segment memory, " : "");
    FOR_EACH(kind, summary->kinds) {
        const struct segment_totals *segments = &kind->segments;
        shell_printf(shell, "%3td)  %-*s, %-14" PRIu64 ", %-16" PRIu64 ", ", kind - summary->kinds.items,
                     summary->name_width, kind->name, kind->loaders, kind->classes);
        if (with_segments)
            shell_printf(shell, "%-14" PRIu64 ", %-18" PRIu64 ", %-14" PRIu64 ", %-18" PRIu64 ", ", segments->ram_count,
                         segments->ram_bytes, segments->rom_count, segments->rom_bytes);
        shell_print_line(shell, "%-14" PRIu64 ", %" PRIu64, segments->ram_count + segments->rom_count,
                         segments->ram_bytes + segments->rom_bytes);
    }
}

static int compare_kinds(const void *a, const void *b)
{
    const struct loader_kind *left = a, *right = b;
    return compare_u64(right->classes, left->classes) ?: strcmp(left->name, right->name);
}

/* Kinds with as many classes as each other share a line. */
static void print_by_classes(struct shell *shell, struct summary *summary)
{
    SORT(summary->kinds, compare_kinds);
    shell_print_line(shell, "\n<# Loaded Classes, # Classloaders, Classloader Names>");
    const struct loader_kind *kinds = summary->kinds.items;
    for (size_t first = 0, end = 0; first < summary->kinds.count; first = end) {
        uint64_t loaders = 0;
        for (; end < summary->kinds.count && kinds[end].classes == kinds[first].classes; end++)
            loaders += kinds[end].loaders;
        shell_printf(shell, "%-17" PRIu64 ", %-14" PRIu64, kinds[first].classes, loaders);
        for (size_t i = first; i < end; i++)
            shell_printf(shell, ", %s", kinds[i].name);
        end_line(shell);
    }
}

bool run_classloaderssummary(struct shell *shell)
{
    struct summary summary = {.name_width = (int)strlen("Classloader name")};
    struct reader reader = reader_of(shell->vm->core);
    group_loaders(shell, &summary);
    FOR_EACH(loader, summary.loaders)
        count_segments(shell, &reader, &summary, *loader);
    count_classes(shell, &summary);
    map_deinit(&summary.index_of_loader);
    shell_print_line(shell, "\n[Classloaders Summary]");
    print_kinds(shell, &summary, word_is(shell, 0, "segs"));
    print_by_classes(shell, &summary);
    const struct segment_totals *total = &summary.total;
    shell_print_line(shell, "\nNumber of Classloaders: %zu", summary.loaders.count);
    shell_print_line(shell, "\nSegment Totals: ");
    shell_print_line(
        shell, "\n<# RAM Segments, RAM Segments memory, # ROM Segments, ROM Segments memory, Total Segments, Segments "
               "memory>");
    shell_print_line(shell, " %-14" PRIu64 ", %-19" PRIu64 ", %-14" PRIu64 ", %-19" PRIu64 ", %-14" PRIu64 ", %" PRIu64,
                     total->ram_count, total->ram_bytes, total->rom_count, total->rom_bytes,
                     total->ram_count + total->rom_count, total->ram_bytes + total->rom_bytes);
    return check_read(shell, &reader) && check_class_list(shell);
}
