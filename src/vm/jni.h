/* Where native code meets the VM: bound natives, method IDs, and JVMTI agents. */
#pragma once

#include "vm/methods.h"

struct bound_native {
    const struct java_method *method;
    uint64_t function;
    bool has_thunk; /* the JIT has compiled a call to it */
};
typedef LIST(struct bound_native) bound_natives;

/* Every JNI native that has a C function. It reads all classes' methods. */
bound_natives vm_bound_natives(struct vm *vm);

enum method_id_state {
    METHOD_ID_UNKNOWN, /* the pools could not all be read */
    METHOD_ID_LIVE,
    METHOD_ID_INVALIDATED, /* kept on purpose after its class was unloaded */
    METHOD_ID_DANGLING,    /* in a pool, but its method is gone */
    METHOD_ID_NOT_IN_A_POOL,
};

enum method_id_state method_id_state(struct vm *vm, uint64_t id);

/* The names or paths that agents were loaded by. Never their options. */
j9t_texts vm_agent_names(struct vm *vm);
/* The J9JVMTIEnv structures, each of which starts with a pointer to the JVMTI function table. */
address_list vm_jvmti_environments(struct vm *vm);

struct jvmti_callback {
    const char *event; /* "MethodEntry" */
    uint64_t function;
};
typedef LIST(struct jvmti_callback) jvmti_callbacks;

jvmti_callbacks vm_jvmti_callbacks(struct vm *vm);
