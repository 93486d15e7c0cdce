#include "heap/object_table.h"

#include "util/pages.h"
#include "util/parallel.h"

constexpr unsigned HASH_BITS = 12;
constexpr uint64_t HASH_MULTIPLIER = 0x9e3779b97f4a7c15;
constexpr size_t RUNS_PER_TASK = 512;

struct palette_builder {
    uint64_t *palette;
    size_t count;
    /* Two entries that collide fill a palette with their duplicates, so each palette has another hash function. */
    uint64_t multiplier;
    uint8_t codes[1 << HASH_BITS]; /* by hash; a stale code is detected by its entry */
};

/* What one worker added. */
struct table_part {
    alignas(64) struct arena arena;
    LIST(struct object_run) runs;
    struct palette_builder builder;
};

struct object_table {
    uint8_t *codes; /* by id */
    struct table_part parts[MAX_WORKER_COUNT];
};

struct object_table *object_table_create(object_id end)
{
    struct object_table *table = pages_alloc(1, sizeof *table);
    table->codes = pages_alloc(end, sizeof *table->codes);
    return table;
}

void object_table_destroy(struct object_table *table)
{
    if (!table)
        return;
    pages_free(table->codes);
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        arena_deinit(&table->parts[i].arena);
    pages_free(table);
}

static void start_palette(struct table_part *part)
{
    part->builder.palette = ARENA_NEW(&part->arena, uint64_t, PALETTE_SIZE);
    part->builder.count = 0;
    part->builder.multiplier = (part->builder.multiplier | 1) * HASH_MULTIPLIER;
}

/* Returns the run of as many of `objects` as fit the palette, without its `first` and `address`. */
static struct object_run encode_objects(struct palette_builder *builder, const struct heap_object *objects,
                                        size_t count, uint8_t *codes_ret)
{
    uint64_t *palette = builder->palette;
    const uint64_t multiplier = builder->multiplier;
    uint64_t total_size = 0;
    uint32_t index = 0;
    for (; index < count; index++) {
        const uint64_t size = objects[index].size;
        const uint64_t entry = size / SIZE_UNIT << PALETTE_CLASS_BITS | objects[index].class_index;
        uint8_t *code = &builder->codes[entry * multiplier >> (64 - HASH_BITS)];
        if (UNLIKELY(palette[*code] != entry)) {
            if (builder->count == PALETTE_SIZE)
                break;
            *code = (uint8_t)builder->count++;
            palette[*code] = entry;
        }
        codes_ret[index] = *code;
        total_size += size;
    }
    return (struct object_run){.count = index, .size = total_size, .codes = codes_ret, .palette = palette};
}

void add_table_objects(struct object_table *table, size_t worker, object_id first, const struct object_batch *batch)
{
    struct table_part *part = &table->parts[worker];
    if (!part->builder.palette && batch->count)
        start_palette(part);
    uint64_t offset = 0;
    for (uint32_t index = 0; index < batch->count;) {
        struct object_run run =
            encode_objects(&part->builder, batch->items + index, batch->count - index, table->codes + first + index);
        run.first = first + index;
        /* Where a batch is split depends on the workers' timing, so that must not move an object. */
        run.address = batch->items[0].address + offset;
        offset += run.size;
        PUSH(&part->arena, part->runs, run);
        index += run.count;
        if (index < batch->count)
            start_palette(part);
    }
}

struct run_traversal {
    const struct object_table *table;
    size_t task_count;
    run_visitor *visit;
    void *context;
};

/* Each task takes the same fraction of every part. */
static void visit_task_runs(void *context, size_t task, size_t worker)
{
    const struct run_traversal *traversal = context;
    const struct table_part *parts = traversal->table->parts;
    for (const struct table_part *part = parts; part < parts + MAX_WORKER_COUNT; part++) {
        const size_t end = part->runs.count * (task + 1) / traversal->task_count;
        for (size_t i = part->runs.count * task / traversal->task_count; i < end; i++)
            traversal->visit(traversal->context, worker, part->runs.items[i]);
    }
}

void visit_object_runs(const struct object_table *table, run_visitor *visit, void *context)
{
    size_t run_count = 0;
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        run_count += table->parts[i].runs.count;
    struct run_traversal traversal = {table, run_count / RUNS_PER_TASK + 1, visit, context};
    run_in_parallel(traversal.task_count, visit_task_runs, &traversal);
}
