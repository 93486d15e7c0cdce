#include "extract/classes.h"

#include "model/class_pattern.h"
#include "vm/classes.h"

#include <inttypes.h>

loaded_classes extract_classes(struct vm *vm, const char *pattern)
{
    loaded_classes classes = {};
    const struct class_list *list = vm_classes(vm);
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(vm, listed->address);
        if (!class) {
            report_corruption(vm->diagnostics, "class-unreadable", "The class at 0x%" PRIx64 " is corrupt.",
                              listed->address);
        } else if (matches_class_pattern(pattern, class->name)) {
            PUSH(vm->arena, classes,
                 (struct loaded_class){.name = class->has_name ? class->name : nullptr,
                                       .address = class->address,
                                       .state = class_status_name(class),
                                       .source = class_origin(vm, class),
                                       .loader = {class->loader, loader_name(vm, class->loader), 0}});
        }
    }
    return classes;
}
