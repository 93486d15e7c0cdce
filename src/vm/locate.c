#include "vm/locate.h"

#include "layout/blob.h"
#include "util/assets.h"
#include "util/file.h"
#include "util/text.h"
#include "vm/classes.h"
#include "vm/properties.h"

#include <inttypes.h>

/* The start of J9RAS is the one layout that cannot come from the blob, since it leads there. */
enum { RAS_PATTERNS = 0x08, RAS_BLOB = 0x18, MOST_CANDIDATES = 16 };
static const uint32_t ras_pattern = 0xaa55aa55;

struct search {
    struct vm *vm;
    const char *layout_path;
    struct error *error; /* why the first candidate failed */
    size_t candidates;
};

/* Keeps the first mismatch in `*mismatch`. */
static void expect_value(struct vm *vm, const char **mismatch, const char *name, uint64_t actual, uint64_t expected)
{
    if (!*mismatch && actual != expected)
        *mismatch = arena_printf(vm->arena, "%s is 0x%" PRIx64 ", expected 0x%" PRIx64, name, actual, expected);
}

/* A wrong layout gives plausible garbage, so demand that pointers all over the VM lead back to it. */
static bool check_layout(struct vm *vm, bool is_own_blob, struct error *error)
{
    fields_resolve(&vm->fields, &vm->layout);
    struct reader reader = reader_of(vm->core);
    const char *mismatch = nullptr;
    vm->address = GET(vm, &reader, vm->ras, J9RAS, vm);
    expect_value(vm, &mismatch, "J9RAS.length", GET(vm, &reader, vm->ras, J9RAS, length), SIZE_OF(vm, J9RAS));
    if (!mismatch)
        expect_value(vm, &mismatch, "J9JavaVM.j9ras", GET(vm, &reader, vm->address, J9JavaVM, j9ras), vm->ras);
    if (!mismatch && !is_own_blob) {
        const uint64_t thread = GET(vm, &reader, vm->address, J9JavaVM, mainThread);
        const uint64_t next = GET(vm, &reader, thread, J9VMThread, linkNext);
        const uint64_t omr = GET(vm, &reader, vm->address, J9JavaVM, omrVM);
        const struct java_class *void_class = class_at(vm, GET(vm, &reader, vm->address, J9JavaVM, voidReflectClass));
        expect_value(vm, &mismatch, "J9VMThread.linkPrevious", GET(vm, &reader, next, J9VMThread, linkPrevious),
                     thread);
        expect_value(vm, &mismatch, "OMR_VM._language_vm", GET(vm, &reader, omr, OMR_VM, _language_vm), vm->address);
        if (!mismatch && (!void_class || (void_class->has_name && !string_equals(void_class->name, "void"))))
            mismatch = "J9JavaVM.voidReflectClass is not the class void";
        map_deinit(&vm->classes);
    }
    if (reader.status != READ_OK && (is_own_blob || reader.status == READ_CUT_OFF))
        return FAIL(error, ERROR_CORRUPT, "the J9JavaVM structure cannot be read: %s",
                    reader_failure(&reader, vm->arena));
    if (mismatch || reader.status != READ_OK)
        return FAIL(error, ERROR_CORRUPT, "the struct layouts do not match this core: %s",
                    reader.status != READ_OK ? reader_failure(&reader, vm->arena) : mismatch);
    const char *release = is_own_blob || !vm->layout.release ? nullptr : vm_release(vm);
    if (release && !string_equals(release, vm->layout.release))
        return FAIL(error, ERROR_CORRUPT, "the layouts are of OpenJ9 %s, but the core is of %s", vm->layout.release,
                    release);
    return true;
}

static bool use_file(struct vm *vm, const char *path, struct error *error)
{
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    vm->layout_source = path;
    return (mapped_file_open(&file, path, error) && layout_from_bytes(&vm->layout, file.bytes, file.size, error) &&
            check_layout(vm, false, error)) ||
           FAIL(error, error->code, "%s: %s", path, error->message);
}

static bool use_blob(struct vm *vm, struct error *error)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t address = read_u64(&reader, vm->ras + RAS_BLOB);
    if (!address)
        return FAIL(error, ERROR_NOT_FOUND, "the JVM had no DDR blob loaded");
    const uint8_t *header = read_span(&reader, address, BLOB_HEADER_SIZE);
    const uint64_t size = header ? blob_size(header) : 0;
    const uint8_t *bytes = read_span(&reader, address, size);
    if (!header || !bytes)
        return FAIL(error, ERROR_CORRUPT, "its DDR blob cannot be read: %s", reader_failure(&reader, vm->arena));
    if (!layout_from_blob(&vm->layout, bytes, size, error) || !check_layout(vm, true, error))
        return false;
    vm->blob = address;
    vm->blob_size = size;
    vm->layout_source = "the core's DDR blob";
    return true;
}

static bool use_descriptor(struct vm *vm)
{
    for (const struct asset *asset = assets; asset->path; asset++) {
        struct error ignored;
        layout_deinit(&vm->layout);
        if (starts_with(asset->path, "structs/openj9-") &&
            layout_from_descriptor(&vm->layout, asset->text, asset->size, &ignored) &&
            check_layout(vm, false, &ignored)) {
            vm->layout_source = arena_printf(vm->arena, "the built-in descriptor of %s", vm->layout.release);
            return true;
        }
    }
    return false;
}

static bool use_some_layout(struct vm *vm, const char *layout_path, struct error *error)
{
    if (layout_path)
        return use_file(vm, layout_path, error);
    if (use_blob(vm, error))
        return true;
    if (use_descriptor(vm)) {
        report_warning(vm->diagnostics, "layout-from-descriptor", "Struct layouts come from %s, since %s.",
                       vm->layout_source, error->message);
        return true;
    }
    if (vm->core->missing_bytes)
        return false;
    return FAIL(error, ERROR_CORRUPT, "%s, and no built-in descriptor matches; give the JDK's j9ddr.dat with --layout",
                error->message);
}

static bool try_candidate(struct search *search, uint64_t address)
{
    struct vm *vm = search->vm;
    struct reader reader = reader_of(vm->core);
    if (read_u64(&reader, address) == 0 || read_u32(&reader, address + RAS_PATTERNS) != ras_pattern ||
        read_u32(&reader, address + RAS_PATTERNS + 4) != ras_pattern)
        return false;
    vm->ras = address;
    struct error later;
    if (use_some_layout(vm, search->layout_path, search->candidates++ ? &later : search->error))
        return true;
    layout_deinit(&vm->layout);
    return false;
}

static bool scan(struct search *search, const struct extent *extent, uint64_t from, uint64_t to)
{
    static const char eyecatcher[8] = "J9VMRAS";
    from += -(extent->address + from) % SLOT;
    for (uint64_t offset = from; offset < to && offset + SLOT <= extent->size; offset += SLOT)
        if (memcmp(extent->bytes + offset, eyecatcher, SLOT) == 0 && search->candidates < MOST_CANDIDATES &&
            try_candidate(search, extent->address + offset))
            return true;
    return false;
}

/* The J9RAS is near the start of its mapping, so look at all starts before going through gigabytes of heap. */
bool locate_vm(struct vm *vm, const char *layout_path, struct error *error)
{
    static const uint64_t depths[] = {0, 1 << 16, 1 << 22, UINT64_MAX};
    struct search search = {vm, layout_path, error, 0};
    for (size_t round = 1; round < COUNT_OF(depths); round++)
        FOR_EACH(extent, vm->core->extents)
            if (scan(&search, extent, depths[round - 1], depths[round]))
                return true;
    return search.candidates ? false : FAIL(error, ERROR_NOT_FOUND, "the core contains no J9RAS structure");
}
