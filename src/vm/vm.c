#include "vm/vm.h"

#include "vm/locate.h"
#include "vm/objects.h"
#include "vm/threads.h"

struct vm *vm_create(const struct core *core, const char *layout_path, struct diagnostics *diagnostics,
                     struct error *error)
{
    struct vm *vm = ARENA_NEW(diagnostics->arena, struct vm, 1);
    *vm = (struct vm){.core = core, .diagnostics = diagnostics, .arena = diagnostics->arena};
    if (!locate_vm(vm, layout_path, error) || !read_object_model(vm, error)) {
        vm_destroy(vm);
        return nullptr;
    }
    return vm;
}

void vm_destroy(struct vm *vm)
{
    if (!vm)
        return;
    layout_deinit(&vm->layout);
    map_deinit(&vm->classes);
    map_deinit(&vm->methods);
    map_deinit(&vm->lock_words);
    if (vm->threads)
        thread_list_deinit(vm->threads);
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

uint64_t read_field(struct reader *reader, uint64_t base, struct field_access field)
{
    if (!field.size || field.kind == NOT_SCALAR)
        return reader_fail(reader, READ_NO_FIELD, base);
    uint64_t value = read_integer(reader, base + field.offset, field.size);
    const unsigned bits = field.bit_count ?: field.size * 8U;
    if (field.bit_count)
        value = value >> field.bit_shift & (UINT64_MAX >> (64 - bits));
    if (field.kind == SCALAR_SELF_RELATIVE)
        return value ? base + field.offset + sign_extend(value, bits) : 0;
    return field.kind == SCALAR_SIGNED ? sign_extend(value, bits) : value;
}

void report_unreadable(const struct vm *vm, const struct reader *reader, const char *code, const char *what)
{
    const bool is_damage = reader->status != READ_REMOVED && reader->status != READ_NO_FIELD;
    (is_damage ? report_corruption : report_warning)(vm->diagnostics, code, "%s could not be read completely: %s.",
                                                     what, reader_failure(reader, vm->arena));
}
