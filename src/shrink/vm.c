#include "shrink/vm.h"

#include "model/library_owner.h"
#include "native/native.h"
#include "shrink/classes.h"
#include "shrink/native.h"
#include "shrink/objects.h"
#include "shrink/structures.h"
#include "trace/core_reader.h"
#include "util/text.h"
#include "vm/containers.h"
#include "vm/jit.h"
#include "vm/jni.h"
#include "vm/monitors.h"
#include "vm/objects.h"

#include <elf.h>

/* Of the J9RAS's inline texts, the host's name and addresses and the kernel's version stay out. */
static void keep_ras(struct shrink_context *context)
{
    static const char *const texts[] = {"eyecatcher", "osname", "osarch"};
    const struct vm *vm = context->vm;
    keep_structure(context, PART_VM, "J9RAS", vm->ras);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        keep_c_string(context, PART_VM, field_address(vm->ras, find_named_field(context, "J9RAS", texts[i])));
    keep_c_string(context, PART_VM, read_named_field(context, vm->ras, "J9RAS", "productName"));
    keep_c_string(context, PART_VM, READ_FIELD(context, vm->ras, J9RAS, serviceLevel));
    keep_bytes(context, PART_LAYOUTS, vm->blob, vm->blob_size);
}

/* The collector leaves many of its fields unset. jdmpview does not start without these. */
static void keep_gc_extensions(struct shrink_context *context, uint64_t collector)
{
    static const char *const settings[] = {"_isSegregatedHeap", "_isMetronomeGC",   "_isStandardGC",
                                           "_isVLHGC",          "scavengerEnabled", "softMx"};
    static const char type[] = "MM_GCExtensions";
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const struct field_access setting = find_named_field(context, type, settings[i]);
        keep_bytes(context, PART_VM, field_address(collector, setting), setting.size);
    }
    keep_structure(context, PART_VM, "GC_ObjectModel",
                   field_address(collector, find_named_field(context, type, "objectModel")));
    keep_structure(context, PART_VM, "GC_ArrayletObjectModel",
                   field_address(collector, find_named_field(context, type, "indexableObjectModel")));
    keep_known_fields(context, PART_VM, "MM_GCExtensionsBase", collector);
    keep_structure(context, PART_VM, "MM_HeapRegionManager",
                   read_named_field(context, collector, type, "heapRegionManager"));
    struct error error;
    start_recording(context);
    keep_recording(context, PART_VM, read_object_model(context->vm, &error));
}

/* Returns the elements of the pool, or none if the walk failed: a corrupt pool may point anywhere. */
static address_list keep_pool(struct shrink_context *context, enum part part, uint64_t pool)
{
    struct reader reader = reader_of(context->core);
    start_recording(context);
    const address_list elements = pool_elements(context->vm, &reader, pool, context->arena);
    const bool is_valid = reader.status == READ_OK || reader.status == READ_CUT_OFF;
    keep_recording(context, part, is_valid);
    if (is_valid)
        keep_structure(context, part, "J9Pool", pool);
    return is_valid ? elements : (address_list){0};
}

static void keep_segments(struct shrink_context *context, uint64_t list)
{
    struct reader reader = reader_of(context->core);
    keep_known_fields(context, PART_VM, "J9MemorySegmentList", list);
    uint64_t segment = READ_FIELD(context, list, J9MemorySegmentList, nextSegment);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, segment);
         segment = READ_FIELD(context, segment, J9MemorySegment, nextSegment))
        keep_structure(context, PART_VM, "J9MemorySegment", segment);
}

static void keep_loaders(struct shrink_context *context)
{
    const uint64_t pool = READ_FIELD(context, context->vm->address, J9JavaVM, classLoaderBlocks);
    const address_list loaders = keep_pool(context, PART_CLASSES, pool);
    FOR_EACH(loader, loaders) {
        keep_structure(context, PART_CLASSES, "J9ClassLoader", *loader);
        keep_object_header(context, READ_FIELD(context, *loader, J9ClassLoader, classLoaderObject));
        const address_list ids = keep_pool(context, PART_VM, READ_FIELD(context, *loader, J9ClassLoader, jniIDs));
        FOR_EACH(id, ids)
            keep_structure(context, PART_VM, "J9JNIMethodID", *id);
    }
}

static void keep_monitors(struct shrink_context *context)
{
    const size_t diagnostics = context->dump->diagnostics.list.count;
    start_recording(context);
    const address_list records = vm_object_monitors(context->vm, context->arena);
    const bool is_complete = context->dump->diagnostics.list.count == diagnostics;
    keep_recording(context, PART_THREADS, is_complete);
    for (size_t i = 0; is_complete && i < records.count; i++) {
        keep_structure(context, PART_THREADS, "J9ObjectMonitor", records.items[i]);
        keep_structure(context, PART_THREADS, "J9ThreadMonitor",
                       READ_FIELD(context, records.items[i], J9ObjectMonitor, monitor));
    }
    keep_structure(context, PART_THREADS, "J9ThreadMonitor",
                   READ_FIELD(context, context->vm->address, J9JavaVM, classTableMutex));
}

static void keep_agents(struct shrink_context *context)
{
    struct vm *vm = context->vm;
    const uint64_t data = READ_FIELD(context, vm->address, J9JavaVM, jvmtiData);
    keep_structure(context, PART_VM, "J9JVMTIData", data);
    const address_list agents = keep_pool(context, PART_VM, READ_FIELD(context, data, J9JVMTIData, agentLibraries));
    FOR_EACH(agent, agents) {
        const uint64_t library = AT(vm, *agent, J9JVMTIAgentLibrary, nativeLib);
        const uint64_t name = READ_FIELD(context, library, J9NativeLibrary, name);
        keep_known_fields(context, PART_VM, "J9NativeLibrary", library);
        if (!string_contains(peek_c_string(context, name), "="))
            keep_c_string(context, PART_LIBRARIES, name);
    }
    const address_list environments = keep_pool(context, PART_VM, READ_FIELD(context, data, J9JVMTIData, environments));
    FOR_EACH(environment, environments)
        keep_structure(context, PART_VM, "J9JVMTIEnv", *environment);
    start_recording(context);
    const jvmti_callbacks callbacks = vm_jvmti_callbacks(vm);
    keep_recording(context, PART_VM, false);
    FOR_EACH(callback, callbacks)
        keep_symbol_at(context, callback->function);
}

static void keep_jit(struct shrink_context *context)
{
    const uint64_t config = READ_FIELD(context, context->vm->address, J9JavaVM, jitConfig);
    keep_structure(context, PART_VM, "J9JITConfig", config);
    keep_segments(context, READ_FIELD(context, config, J9JITConfig, codeCacheList));
    /* A search for what is not there reads the whole table. */
    start_recording(context);
    is_return_to_interpreter(context->vm, 1);
    keep_recording(context, PART_VM, false);
}

/* The trace reader reports only ids, times and assertions. */
static void keep_trace(struct shrink_context *context)
{
    struct trace trace;
    start_recording(context);
    if (trace_from_core(&trace, context->vm))
        keep_recorded_text(context, PART_TRACE);
    else
        keep_recording(context, PART_TRACE, false);
}

void keep_vm(struct shrink_context *context)
{
    const uint64_t vm = context->vm->address;
    keep_ras(context);
    keep_structure(context, PART_VM, "J9JavaVM", vm);
    keep_structure(context, PART_VM, "OMR_VM", READ_FIELD(context, vm, J9JavaVM, omrVM));
    keep_gc_extensions(context, READ_FIELD(context, vm, J9JavaVM, gcExtensions));
    keep_c_string(context, PART_LIBRARIES, READ_FIELD(context, vm, J9JavaVM, javaHome));
    keep_segments(context, READ_FIELD(context, vm, J9JavaVM, classMemorySegments));
    keep_loaders(context);
    keep_monitors(context);
    keep_agents(context);
    keep_jit(context);
    keep_trace(context);
}

/* Of the code cache, only the word that says where a JNI thunk leads. */
void keep_bound_natives(struct shrink_context *context)
{
    start_recording(context);
    const bound_natives natives = vm_bound_natives(context->vm);
    const byte_ranges reads = stop_recording(context);
    FOR_EACH(read, reads) {
        const struct segment *segment = core_segment_at(context->core, read->address);
        if (read->size == SLOT && segment && segment->flags & PF_X)
            PUSH(context->arena, context->candidates, *read);
    }
    FOR_EACH(native, natives) {
        keep_method(context, native->method);
        const struct module *module = native_module_at(context->dump->native, native->function);
        if (module && get_library_owner(module->path, nullptr) == J9T_OWNER_THIRD_PARTY)
            keep_symbol_at(context, native->function);
    }
}
