#include "heap/hprof.h"

#include "heap/hprof_classes.h"
#include "util/parallel.h"

enum { TAG_INSTANCE = 0x21, TAG_OBJECT_ARRAY = 0x22, TAG_PRIMITIVE_ARRAY = 0x23, TAG_HEAP_DUMP_END = 0x2c };
enum { RECORD_START = 1 + HPROF_ID + 4, MAX_HEADER_SIZE = RECORD_START + 4 + HPROF_ID };

struct export {
    const struct core_graph *graph;
    struct hprof_classes classes;
    struct hprof_writer writers[MAX_WORKER_COUNT];
    struct progress progress;
    atomic_bool has_truncated_arrays, has_missing_values;
};

/* One chunk's worth. */
struct chunk_export {
    struct export *export;
    const struct heap *heap;
    struct object_model model;
    struct reader reader;
    struct hprof_writer writer;
};

ALWAYS_INLINE void start_object(struct hprof_writer *writer, uint8_t tag, uint64_t address, uint64_t rest)
{
    hprof_start_heap_record(writer, RECORD_START + rest);
    writer->next = hprof_encode(hprof_encode(hprof_encode(writer->next, 1, tag), HPROF_ID, address), 4, HPROF_NO_TRACE);
}

/* A reference that leads to no object, as those of dead objects may, is written as null. */
static inline uint64_t load_id(struct chunk_export *out, uint64_t slot)
{
    const uint64_t reference = load_reference(&out->model, &out->reader, slot);
    return reference ? resolve_reference(out->heap, reference) : 0;
}

static void write_instance(struct chunk_export *out, uint64_t object, const struct hprof_class *class)
{
    struct hprof_writer *writer = &out->writer;
    start_object(writer, TAG_INSTANCE, object, HPROF_ID + 4 + (uint64_t)class->value_bytes);
    hprof_put(writer, HPROF_ID, class->id);
    hprof_put(writer, 4, class->value_bytes);
    FOR_EACH(field, class->fields) {
        const uint64_t slot = object + field->offset;
        hprof_reserve(writer, field->size);
        hprof_put(writer, field->size,
                  field->type == HPROF_OBJECT ? load_id(out, slot)
                                              : load_integer(&out->reader, slot, field->slot_size));
    }
}

static inline void reverse_each(uint8_t *bytes, uint64_t count, size_t size)
{
    for (uint8_t encoded[sizeof(uint64_t)]; count--; bytes += size) {
        hprof_encode(encoded, size, decode_integer(bytes, size, false));
        memcpy(bytes, encoded, size);
    }
}

/* With a constant size, each loop is a few instructions. */
static void reverse_elements(uint8_t *bytes, uint64_t count, uint32_t size)
{
    if (size == 2)
        reverse_each(bytes, count, 2);
    else if (size == 4)
        reverse_each(bytes, count, 4);
    else
        reverse_each(bytes, count, 8);
}

static void write_elements(struct chunk_export *out, struct element_run run, bool are_references, uint32_t size)
{
    uint8_t *next = out->writer.next;
    if (!run.address) {
        out->writer.next = (uint8_t *)memset(next, 0, run.count * size) + run.count * size;
        return;
    }
    if (are_references) {
        for (uint64_t i = 0; i < run.count; i++)
            next = hprof_encode(next, HPROF_ID, load_id(out, run.address + i * out->model.reference_size));
    } else {
        if (!read_bytes(&out->reader, run.address, run.count * size, next))
            memset(next, 0, run.count * size);
        if (size > 1 && !out->heap->core.big_endian)
            reverse_elements(next, run.count, size);
        next += run.count * size;
    }
    out->writer.next = next;
}

static void write_array(struct chunk_export *out, uint64_t array, const struct hprof_class *class)
{
    const uint32_t slot_size = class->element_size;
    struct hprof_writer *writer = &out->writer;
    const bool are_references = class->element_type == HPROF_OBJECT;
    const uint32_t size = are_references ? HPROF_ID : slot_size, type_size = are_references ? HPROF_ID : 1;
    uint64_t length = load_array_length(&out->model, &out->reader, array);
    if (length * size > UINT32_MAX - MAX_HEADER_SIZE) {
        length = (UINT32_MAX - MAX_HEADER_SIZE) / size;
        out->export->has_truncated_arrays = true;
    }
    start_object(writer, are_references ? TAG_OBJECT_ARRAY : TAG_PRIMITIVE_ARRAY, array, 4 + type_size + length * size);
    hprof_put(writer, 4, length);
    hprof_put(writer, type_size, are_references ? class->id : class->element_type);
    for (uint64_t done = 0; done < length && !writer->file->failure;) {
        struct reader reader = {out->reader.core, out->reader.recent, READ_OK, 0};
        struct element_run run = read_array_run(out->heap->vm, &reader, array, slot_size, done);
        run.count = min_u64(min_u64(run.count ?: length, length - done), HPROF_MAX_PIECE_SIZE / HPROF_ID);
        if (!run.address)
            out->export->has_missing_values = true;
        hprof_reserve(writer, run.count * size);
        write_elements(out, run, are_references, size);
        done += run.count;
    }
}

/* Whether a reference leads to an object is looked up far away, so the lookups of a batch are started together. */
ALWAYS_INLINE void prefetch_targets(struct chunk_export *out, const struct heap_object *object)
{
    const struct class_edges *class = &out->export->graph->classes[object->class_index];
    for (size_t i = 0; i < class->offsets.count; i++)
        prefetch_block(out->heap, load_reference(&out->model, &out->reader, object->address + class->offsets.items[i]));
}

static void write_chunk(void *context, size_t index, size_t worker)
{
    struct export *export = context;
    const struct heap *heap = &export->graph->heap;
    struct chunk_export out = {export, heap, heap->vm->objects, reader_of(&heap->core), export->writers[worker]};
    out.writer.turn = index + 1;
    struct heap_cursor cursor = create_chunk_cursor(heap, &heap->chunks.items[index]);
    for (struct object_batch batch; !out.writer.file->failure && read_objects(&cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++)
            prefetch_targets(&out, &batch.items[i]);
        for (const struct heap_object *object = batch.items; object < batch.items + batch.count; object++) {
            const struct hprof_class *class = &export->classes.by_index[object->class_index];
            if (class->element_type)
                write_array(&out, object->address, class);
            else if (!class->is_class_class || !map_find(&export->classes.class_objects, object->address))
                write_instance(&out, object->address, class);
        }
    }
    if (out.reader.status != READ_OK)
        export->has_missing_values = true;
    hprof_end_turn(&out.writer);
    export->writers[worker] = out.writer;
    progress_add(&export->progress, heap->chunks.items[index].object_count);
}

static void write_file_header(const struct vm *vm, struct hprof_writer *writer)
{
    static const char format[] = "JAVA PROFILE 1.0.2";
    struct reader reader = reader_of(vm->core);
    hprof_reserve(writer, sizeof format + 4 + 8);
    writer->next = mempcpy(writer->next, format, sizeof format);
    hprof_put(writer, 4, HPROF_ID);
    hprof_put(writer, 8, GET_OR_0(vm, &reader, vm->ras, J9RAS, dumpTimeMillis));
}

bool write_hprof(struct core_graph *graph, FILE *stream, uint64_t *size_ret, struct error *error)
{
    const struct heap *heap = &graph->heap;
    struct hprof_file file = {stream, .lock = PTHREAD_MUTEX_INITIALIZER, .turn_has_passed = PTHREAD_COND_INITIALIZER};
    struct export export = {.graph = graph};
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        export.writers[i].file = &file;
    struct hprof_writer *writer = &export.writers[0];
    progress_start(&export.progress, "Writing", heap->total.instances);
    write_file_header(heap->vm, writer);
    export.classes = write_hprof_classes(graph, writer);
    hprof_end_turn(writer);
    run_in_parallel(heap->chunks.count, write_chunk, &export);
    writer->turn = file.turn;
    hprof_start_record(writer, TAG_HEAP_DUMP_END, 0);
    hprof_end_turn(writer);
    progress_clear(&export.progress);
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        hprof_writer_deinit(&export.writers[i]);
    map_deinit(&export.classes.class_objects);
    if (export.has_truncated_arrays)
        report_warning(heap->vm->diagnostics, "arrays-cut",
                       "HPROF cannot hold arrays of over 4 GiB, so those are truncated.");
    if (export.has_missing_values)
        report_warning(heap->vm->diagnostics, "values-missing",
                       "Some values are not in the core, and are exported as zeros.");
    *size_ret = file.size;
    return !file.failure || FAIL(error, ERROR_IO, "%s", strerror(file.failure));
}
