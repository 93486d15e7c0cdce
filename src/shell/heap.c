/* The commands that look at the heap as a whole. */
#include "shell/heap.h"

#include "gc/heap_walk.h"
#include "heap/check.h"
#include "render/heap.h"
#include "shell/command.h"
#include "shell/table.h"

/* jdmpview adds this to the flags of every subspace. */
enum { MEMORY_IS_RAM = 8 };

static const char *heap_name(struct shell *shell)
{
    struct reader reader = reader_of(shell->vm->core);
    const enum gc_policy policy = shell->vm->objects.policy;
    return TEXT(shell, "%s@%" PRIx64,
                policy == GC_GENCON      ? "Generational"
                : policy == GC_METRONOME ? "Metronome"
                                         : "Flat",
                get_named(shell, &reader, shell->vm->address, "J9JavaVM", "defaultMemorySpace"));
}

const char *heap_title(struct shell *shell)
{
    return TEXT(shell, "heap #1 - name: %s", heap_name(shell));
}

bool run_info_heap(struct shell *shell)
{
    shell_print_line(shell, "\n\t Heap #1:  %s", heap_name(shell));
    if (!shell->words.count) {
        shell_print_line(shell, "\nUse \"info heap *\" for more information.");
        return true;
    }
    const struct region_list list = read_heap_regions(shell->vm, shell->arena);
    FOR_EACH(region, list.regions) {
        shell_print_line(shell, "\t  Section #%td:  Heap extent at " HEX " (" HEX " bytes)",
                         region - list.regions.items + 1, region->start, region->end - region->start);
        shell_print_line(shell, "\t   Size:        %" PRIu64 " bytes", region->end - region->start);
    }
    return check_read(shell, &list.reader);
}

bool run_dumpallregions(struct shell *shell)
{
    static const char RULE[] = "+----------------+----------------+----------------+----------------+--------+---------"
                               "-------+----------------------";
    const struct region_list list = read_heap_regions(shell->vm, shell->arena);
    shell_print_line(shell, "%s", RULE);
    shell_print_line(
        shell, "|    region      |     start      |      end       |    subspace    | flags  |      size      |      "
               "region type     ");
    shell_print_line(shell, "%s", RULE);
    FOR_EACH(region, list.regions) {
        struct reader reader = reader_of(shell->vm->core);
        const uint64_t flags =
            region->subspace
                ? get_named(shell, &reader, region->subspace, "MM_MemorySubSpace", "_memoryType") | MEMORY_IS_RAM
                : 0;
        shell_print_line(shell, " %016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %s %16" PRIx64 " %s",
                         region->descriptor, region->start, region->end, region->subspace,
                         reader.status == READ_OK ? TEXT(shell, "%08" PRIx64, flags) : "????????",
                         region->end - region->start, get_region_type_name(region->type));
    }
    shell_print_line(shell, "%s", RULE);
    return check_read(shell, &list.reader);
}

/* The last object that starts at the address or before it. Its address is 0 if there is none. */
static struct heap_object object_up_to(const struct heap *heap, uint64_t address)
{
    struct heap_object last = {0};
    const struct heap_chunk *chosen = nullptr;
    FOR_EACH(part, heap->chunks)
        if (part->object_count && part->first <= address)
            chosen = part;
    if (!chosen)
        return last;
    struct heap_cursor cursor = create_chunk_cursor(heap, chosen);
    for (struct object_batch batch; read_objects(&cursor, &batch);)
        for (size_t i = 0; i < batch.count && batch.items[i].address <= address; i++)
            last = batch.items[i];
    return last;
}

bool explain_heap_address(struct shell *shell, uint64_t address)
{
    SCOPED(heap_deinit) struct heap heap = {0};
    struct error error;
    if (shell->vm->core->is_shrunk || !scan_heap(&heap, shell->vm, &(struct scan_options){0}, &error) ||
        find_gap(&heap, address))
        return false;
    const struct heap_region *holder = nullptr;
    FOR_EACH(region, heap.regions.regions)
        if (address >= region->start && address < region->end)
            holder = region;
    if (!holder)
        return false;
    const struct heap_object object = object_up_to(&heap, address);
    const bool is_within = address - object.address < object.size && object.address >= holder->start;
    shell_print_line(shell, "\t%s", heap_title(shell));
    shell_print_line(shell, "\t\t" HEX " is within heap segment: %" PRIx64 " -- %" PRIx64, address, holder->start,
                     holder->end);
    if (!is_within) {
        shell_print_line(shell, "\t\t" HEX " is in no object: %s", address,
                         holder->type == REGION_ARRAYLET_LEAF ? "the region holds an array's elements"
                                                              : "it is free, or was left by a moved object");
    } else if (address == object.address) {
        shell_print_line(shell, "\t\t" HEX " is the start of an object of type %s", address,
                         get_class_by_index(&heap, object.class_index)->name);
    } else {
        shell_print_line(shell, "\t\t" HEX " is within an object on the heap:", address);
        shell_print_line(shell, "\t\t\toffset %" PRIu64 " within %s instance @ " HEX, address - object.address,
                         get_class_by_index(&heap, object.class_index)->name, object.address);
    }
    return true;
}

bool collect_instances(struct shell *shell, const class_matches *classes, address_list *objects_ret)
{
    address_list addresses = {0};
    *objects_ret = addresses;
    if (shell->vm->core->is_shrunk)
        return SHELL_FAIL(shell, "the heap was removed when the core was shrunk");
    FOR_EACH(class, *classes)
        PUSH(shell->arena, addresses, (*class)->address);
    const struct instance_list found =
        find_instances(shell->vm, (struct class_filter){.classes = addresses}, shell->arena);
    *objects_ret = found.objects;
    return found.is_complete || SHELL_FAIL(shell, "the heap walk is incomplete, so there may be more instances");
}

static class_matches with_subclasses(struct shell *shell, const class_matches *bases)
{
    SCOPED(map_deinit) struct map wanted = {0};
    FOR_EACH(base, *bases)
        map_add(&wanted, (*base)->address);
    class_matches family = {0};
    const class_matches all = classes_matching(shell, "*");
    FOR_EACH(class, all) {
        const struct java_class *ancestor = *class;
        for (uint32_t left = ancestor->depth; ancestor && left && !map_find(&wanted, ancestor->address); left--)
            ancestor = class_at(shell->vm, ancestor->super);
        if (ancestor && map_find(&wanted, ancestor->address))
            PUSH(shell->arena, family, *class);
    }
    return family;
}

bool run_findinstances(struct shell *shell)
{
    const class_matches bases = classes_named_by(shell, word_at(shell, 0));
    if (!bases.count)
        return false;
    shell_print_line(shell, "Searching for class named '%s' in VM=%" PRIx64, word_at(shell, 0), shell->vm->address);
    FOR_EACH(base, bases)
        shell_print_line(shell, "Found !j9class " WIDE " named %s", (*base)->address, (*base)->name);
    const class_matches family = with_subclasses(shell, &bases);
    address_list objects;
    const bool is_complete = collect_instances(shell, &family, &objects);
    if (!is_complete && !objects.count)
        return false;
    shell_print_line(shell, "Objects found: %zu", objects.count);
    shell_print_line(shell, "\nInstances of %s", word_at(shell, 0));
    shell_print_line(shell, "Address             Class Name");
    shell_print_line(shell, "------------------  ----------");
    for (size_t i = 0; i < objects.count && should_continue(shell); i++) {
        const struct java_class *class = object_class(shell->vm, objects.items[i]);
        shell_print_line(shell, WIDE "  %s", objects.items[i], class ? class->name : "");
    }
    return is_complete;
}

bool run_gccheck(struct shell *shell)
{
    SCOPED(core_graph_deinit) struct core_graph graph = {0};
    if (shell->words.count)
        shell_print_line(shell, "The options are ignored: everything is checked.");
    if (!core_graph_init(&graph, shell->vm, nullptr, &shell->error))
        return false;
    const struct heap_check check = check_heap(&graph, true, shell->arena);
    json_auto_t *result = mapping_to_json(&heap_check_mapping, &check);
    print_heap_check(shell->out, result);
    return true;
}
