/*
 * The interface of j9triage's plugins, built-in or loaded with --plugin. j9triage-plugins(7) teaches it.
 *
 * A signature looks at an incident, and reports at most one finding. Everything that the host returns stays valid
 * until the report is written, and is never freed by the plugin.
 */
#ifndef J9TRIAGE_PLUGIN_H
#define J9TRIAGE_PLUGIN_H

#include <j9triage/incident.h>

#include <string.h>

/* Changes only if compiled plugins break. A plugin that was built for another version is refused. */
#define J9T_API_VERSION 2
/* Rises with each release that adds members. A plugin runs on the revision that it requires, and on all later ones. */
#define J9T_API_REVISION 0
#ifndef J9T_REQUIRED_REVISION
#define J9T_REQUIRED_REVISION J9T_API_REVISION
#endif

/* For a plugin that requires an earlier revision: whether `table`, such as context->core, has a later function. */
#define J9T_HAS_FUNCTION(table, function) (offsetof(__typeof__(*(table)), function) < (table)->size)

#define J9T_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

struct j9t_context {
    const struct j9t_incident *incident;
    const struct j9t_host *host;
    const struct j9t_core *core; /* NULL unless the incident has a core whose JVM could be read */
};

enum j9t_heap_evidence {
    J9T_HEAP_LEAK_SUSPECTS, /* what retains the most memory */
    J9T_HEAP_CORRUPTION,    /* invalid objects and references */
};

/* Either member may be NULL. */
struct j9t_assertion_meaning {
    const char *component; /* "the garbage collector" */
    const char *checks;    /* "a pointer is not null" */
};

/* The context, the tables of functions and the two descriptors grow at their ends. */
struct j9t_host {
    size_t size; /* of this table, in bytes */
    /* Starts the signature's finding, whose `confidence`, `culprit` and `upstream` may then be set. */
    struct j9t_finding *(*report)(struct j9t_context *context, enum j9t_role role, enum j9t_confidence confidence,
                                  const char *summary, ...)J9T_PRINTF(4);
    /* Each adds a sentence to that finding. */
    void (*evidence)(struct j9t_context *context, const char *format, ...) J9T_PRINTF(2);
    void (*advise)(struct j9t_context *context, const char *format, ...) J9T_PRINTF(2);
    const char *(*format)(struct j9t_context *context, const char *format, ...)J9T_PRINTF(2);
    /*
     * Whether the JVM is older than `release`. Builds before `date` (20210120) are; 0 selects the date on which that
     * release was branched.
     */
    enum j9t_answer (*is_older_than)(struct j9t_context *context, const char *release, uint64_t date);
    /* Has the host analyze the core's heap after ranking, and add the result to the finding. Without a core, no effect.
     */
    void (*request_heap_evidence)(struct j9t_context *context, enum j9t_heap_evidence kind);
    /* The failing thread's innermost Java frame outside the JDK, reflection, proxies, JNA and JNR, or NULL. */
    const struct j9t_java_frame *(*find_application_frame)(struct j9t_context *context);
    /* Whether that thread was calling native code through JNA, JNR or the foreign function API. */
    bool (*is_in_foreign_call)(struct j9t_context *context);
    struct j9t_assertion_meaning (*explain_assertion)(struct j9t_context *context,
                                                      const struct j9t_assertion *assertion);
};

struct j9t_class {
    uint64_t address;
    uint64_t loader;
    uint64_t class_object;
    uint64_t initialize_status;
    J9T_RESERVED(2);
};
typedef J9T_LIST(struct j9t_class) j9t_classes;

struct j9t_reference {
    const char *field;
    uint64_t value;
    J9T_RESERVED(2);
};
typedef J9T_LIST(struct j9t_reference) j9t_references;

struct j9t_thread_state {
    const char *name;
    uint64_t address;
    struct j9t_number vm_state;
    bool in_native;
    J9T_RESERVED(4);
};
typedef J9T_LIST(struct j9t_thread_state) j9t_thread_states;

/* A function in a native library that the JVM calls. */
struct j9t_binding {
    const char *name; /* of a native method ("jdk/internal/misc/Unsafe.park"), or of a JVMTI event */
    bool is_jdk_method;
    bool is_compiled; /* the JIT has compiled a call to it */
    struct j9t_native_frame function;
    J9T_RESERVED(4);
};
typedef J9T_LIST(struct j9t_binding) j9t_bindings;

enum j9t_method_id {
    J9T_METHOD_ID_UNKNOWN,
    J9T_METHOD_ID_LIVE,
    J9T_METHOD_ID_INVALIDATED, /* kept on purpose after its class was unloaded */
    J9T_METHOD_ID_DANGLING,    /* the JVM still lists it, but its method is gone */
    J9T_METHOD_ID_NOT_LISTED,
};

/* Any read can fail. Lists hold what could be read. */
struct j9t_core {
    size_t size; /* of this table, in bytes */
    struct j9t_number (*read_word)(struct j9t_context *context, uint64_t address);
    /* A field of one of the JVM's C structures, by name: ("J9Class", "romClass"). */
    struct j9t_number (*read_field)(struct j9t_context *context, uint64_t address, const char *type, const char *field);
    /* A C string, cut after 256 bytes, or NULL. It may be a secret: report it only if you know what it is. */
    const char *(*read_text)(struct j9t_context *context, uint64_t address);
    struct j9t_number (*size_of)(struct j9t_context *context, const char *type);
    struct j9t_number (*constant)(struct j9t_context *context, const char *name);
    uint64_t (*vm_address)(struct j9t_context *context);
    struct j9t_number (*stack_pointer)(struct j9t_context *context);
    /* What an address points to, as for a register without a name. */
    struct j9t_register (*describe)(struct j9t_context *context, uint64_t address);

    j9t_classes (*classes)(struct j9t_context *context);
    /* These three give NULL if there is no class or loader at the address, or the answer cannot be read. */
    const char *(*class_name)(struct j9t_context *context, uint64_t class_address);
    const char *(*class_origin)(struct j9t_context *context, uint64_t class_address);
    const char *(*loader_name)(struct j9t_context *context, uint64_t loader);
    /* The class of the heap object at the address, or 0. */
    uint64_t (*object_class)(struct j9t_context *context, uint64_t object);
    j9t_references (*object_references)(struct j9t_context *context, uint64_t object);

    j9t_thread_states (*threads)(struct j9t_context *context);
    j9t_bindings (*native_methods)(struct j9t_context *context);
    j9t_bindings (*jvmti_callbacks)(struct j9t_context *context);
    enum j9t_method_id (*method_id)(struct j9t_context *context, uint64_t id);
};

/* Of the signatures that claim to be the cause, the one with the highest specificity is. */
enum j9t_specificity {
    J9T_FALLBACK = -1,   /* an observation that is reported only if there is no cause */
    J9T_BROAD = 100,     /* it rests on a vmState or a module. Beside a better cause it is not even observed. */
    J9T_BY_SIGNAL = 300, /* a signal and its circumstances */
    J9T_BY_MESSAGE = 500,
    J9T_BY_FRAME = 700,
    J9T_ONE_BUG = 900,
};

struct j9t_signature {
    const char *id;
    const char *title;       /* one line */
    const char *explanation; /* what it looks for, and what it leaves alone */
    const char *url;         /* or NULL */
    int specificity;
    const char *implies; /* the id of a signature that is omitted when this one is the cause, or NULL */
    void (*examine)(struct j9t_context *context);
};

struct j9t_plugin {
    uint32_t api_version;
    uint32_t required_revision;
    size_t size, signature_size; /* of this structure and of struct j9t_signature, as the plugin was compiled */
    const struct j9t_signature *signatures;
    size_t signature_count;
};

#ifndef J9T_PLUGIN_SYMBOL
#define J9T_PLUGIN_SYMBOL j9triage_plugin
#endif

extern __attribute__((visibility("default"))) const struct j9t_plugin J9T_PLUGIN_SYMBOL;

/* Once in a plugin, with its array of signatures. */
#define J9T_PLUGIN(signatures)                                                 \
    const struct j9t_plugin J9T_PLUGIN_SYMBOL = {J9T_API_VERSION,              \
                                                 J9T_REQUIRED_REVISION,        \
                                                 sizeof(struct j9t_plugin),    \
                                                 sizeof(struct j9t_signature), \
                                                 signatures,                   \
                                                 sizeof(signatures) / sizeof *(signatures)}

#define J9T_REPORT(context, ...) (context)->host->report(context, __VA_ARGS__)
#define J9T_EVIDENCE(context, ...) (context)->host->evidence(context, __VA_ARGS__)
#define J9T_ADVISE(context, ...) (context)->host->advise(context, __VA_ARGS__)
#define J9T_FORMAT(context, ...) (context)->host->format(context, __VA_ARGS__)

/* `item` is a pointer to each item in turn. */
#define J9T_FOR_EACH(item, list)                                                                                 \
    for (const __typeof__(*(list).items) *(item) = (list).items; (item) && (item) < (list).items + (list).count; \
         (item)++)

/* In these two, unknown text matches nothing. */
static inline bool j9t_is(const char *text, const char *other)
{
    return text && other && strcmp(text, other) == 0;
}

static inline bool j9t_has(const char *text, const char *part)
{
    return text && strstr(text, part);
}

/* The innermost frame of a library that is neither the JDK's nor the system's and does not merely forward calls, or
 * NULL. */
static inline const struct j9t_native_frame *j9t_third_party_frame(const struct j9t_failure *failure)
{
    J9T_FOR_EACH(frame, failure->native_stack)
        if (frame->owner == J9T_OWNER_THIRD_PARTY && !frame->is_forwarding)
            return frame;
    return NULL;
}

/*
 * The innermost frame outside the system's libraries: the code that called free, memcpy or abort. NULL if there is
 * none, or if that frame only forwarded the call.
 */
static inline const struct j9t_native_frame *j9t_caller_frame(const struct j9t_failure *failure)
{
    J9T_FOR_EACH(frame, failure->native_stack)
        if (frame->module && frame->owner != J9T_OWNER_SYSTEM)
            return frame->is_forwarding ? NULL : frame;
    return NULL;
}

/* "decode_frame in libcodec.so", or "libcodec.so+0x11a0" */
static inline const char *j9t_frame_label(struct j9t_context *context, const struct j9t_native_frame *frame)
{
    if (!frame->module)
        return frame->symbol ? frame->symbol : J9T_FORMAT(context, "0x%llx", (unsigned long long)frame->pc.value);
    if (frame->symbol)
        return J9T_FORMAT(context, "%s in %s", frame->symbol, frame->module);
    return J9T_FORMAT(context, "%s+0x%llx", frame->module, (unsigned long long)frame->module_offset.value);
}

#endif
