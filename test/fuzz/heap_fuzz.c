/* Each 6 bytes of the input change a word of a small heap: where (2 bytes), and to what (4 bytes). */
#include "heap/check.h"
#include "heap/core_reader.h"
#include "heap/hprof.h"
#include "render/heap.h"
#include "support/graph_analyses.h"
#include "support/synthetic.h"

enum { PATCH_SIZE = 6, SMALL_CHUNK_SIZE = 256, KIND_COUNT = 4 };

/* Random numbers are hardly ever classes or addresses, so most patches borrow a word or point into the heap. */
static struct dump *create_patched_dump(const uint8_t *bytes, size_t size)
{
    struct jvm *jvm = play_scene("leak", (struct jvm_options){0});
    const uint64_t words = (jvm->heap_next - JVM_HEAP) / 4;
    for (const uint8_t *patch = bytes; size >= PATCH_SIZE; patch += PATCH_SIZE, size -= PATCH_SIZE) {
        const uint64_t position = decode_integer(patch, 2, false), number = decode_integer(patch + 2, 4, false);
        const uint64_t other = JVM_HEAP + (number >> 8) % words * 4, flags = number & 0xf;
        const uint64_t values[KIND_COUNT] = {number, number & 0xff, other | flags,
                                             image_get(&jvm->image, other, 4) ^ flags};
        image_put(&jvm->image, JVM_HEAP + position / KIND_COUNT % words * 4, 4, values[position % KIND_COUNT]);
    }
    return dump_of_jvm(jvm);
}

static struct object_totals check_and_export(struct vm *vm)
{
    struct error error;
    SCOPED(core_graph_deinit) struct core_graph graph = {};
    if (!core_graph_init(&graph, vm, &(struct scan_options){.chunk_size = SMALL_CHUNK_SIZE}, &error))
        return (struct object_totals){};
    FILE *out = fopen("/dev/null", "w");
    const struct heap_check check = check_heap(&graph, true, vm->arena);
    json_auto_t *result = mapping_to_json(&heap_check_mapping, &check);
    uint64_t size;
    if (!out || !write_hprof(&graph, out, &size, &error))
        abort();
    print_heap_check(out, result);
    fclose(out);
    return graph.heap.total;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(dump_release) struct dump *dump = create_patched_dump(bytes, size);
    struct error error;
    SCOPED(release_object_graph) struct object_graph *graph = read_core_graph(dump->vm, GRAPH_REFERENCES, &error);
    if (graph)
        run_graph_analyses(graph);
    const struct object_totals whole = graph ? graph->totals : (struct object_totals){},
                               chunked = check_and_export(dump->vm);
    /* The walk is the same with any chunk size. */
    if (whole.instances != chunked.instances || whole.bytes != chunked.bytes)
        abort();
    return 0;
}
