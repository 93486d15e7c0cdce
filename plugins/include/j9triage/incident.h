/*
 * One JVM's failure, as read from any mix of its core, console log, javacore and Snap trace.
 *
 * What is not known is a NULL string, an empty list, a j9t_number that is not `known`, or an enum's first value.
 * Strings are untrusted text from the dump. Nothing here is a secret unless the user asked for those.
 */
#ifndef J9TRIAGE_INCIDENT_H
#define J9TRIAGE_INCIDENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define J9T_LIST(type)           \
    struct {                     \
        __typeof__(type) *items; \
        size_t count;            \
    }

/*
 * Padding of 1, 2, 4, 8, 16 or 32 words, at the end of each structure that is embedded or listed. A new member goes
 * just before it and takes its space from it, so no size or offset changes for compiled plugins. Unnamed bit-fields
 * need no initializer. struct j9t_incident is only pointed to, and grows at its end.
 */
#define J9T_RESERVED(word_count) J9T_RESERVED_##word_count
// clang-format off
#define J9T_RESERVED_1 uint64_t : 64
#define J9T_RESERVED_2 J9T_RESERVED_1; J9T_RESERVED_1
#define J9T_RESERVED_4 J9T_RESERVED_2; J9T_RESERVED_2
#define J9T_RESERVED_8 J9T_RESERVED_4; J9T_RESERVED_4
#define J9T_RESERVED_16 J9T_RESERVED_8; J9T_RESERVED_8
#define J9T_RESERVED_32 J9T_RESERVED_16; J9T_RESERVED_16
// clang-format on

struct j9t_number {
    bool known;
    uint64_t value;
};
#define J9T_KNOWN(number) ((struct j9t_number){true, (number)})

enum j9t_answer { J9T_UNKNOWN, J9T_NO, J9T_YES };

typedef J9T_LIST(const char *) j9t_texts;

enum j9t_source_kind {
    J9T_SOURCE_CORE,
    J9T_SOURCE_LOG,
    J9T_SOURCE_JAVACORE,
    J9T_SOURCE_SNAP,
    J9T_SOURCE_PHD,
    J9T_SOURCE_VERBOSE_GC,
    J9T_SOURCE_TOP,
};

struct j9t_source {
    const char *path;
    enum j9t_source_kind kind;
    struct j9t_number line; /* where the failure starts in a log */
    J9T_RESERVED(4);
};

struct j9t_diagnostic {
    const char *code;
    const char *message;
    bool is_damage; /* the dump is truncated or corrupt, not merely missing a part */
    J9T_RESERVED(4);
};

enum j9t_owner {
    J9T_OWNER_UNKNOWN,
    J9T_OWNER_JDK,
    J9T_OWNER_SYSTEM,        /* the C and C++ runtimes, and the loader */
    J9T_OWNER_THIRD_PARTY,   /* any other library */
    J9T_OWNER_COMPILED_JAVA, /* the JIT's code cache */
};

struct j9t_library {
    const char *name; /* "libj9vm29.so" */
    const char *path;
    const char *build_id;
    enum j9t_owner owner;
    bool is_agent;
    J9T_RESERVED(4);
};

/* What a core handler recorded with the core. */
struct j9t_origin {
    const char *handler; /* "systemd-coredump" or "core-dump-handler"; NULL if nothing is known */
    const char *host;
    struct j9t_number pid;     /* that the handler filed the core under */
    struct j9t_number time_ms; /* since 1970, UTC */
    const char *pod_namespace, *pod;
    j9t_texts images; /* of all the pod's containers */
    J9T_RESERVED(4);
};

struct j9t_vm {
    const char *release; /* "0.51.0" */
    struct j9t_number java_version;
    struct j9t_number build_date; /* 20200416: it bounds the release where that is not known */
    const char *gc_policy;
    enum j9t_answer compressed_references;
    enum j9t_answer shared_cache;
    const char *arch; /* x86-64, x86, aarch64, ppc64le, ppc64 or s390x */
    const char *os;   /* Linux, Windows, macOS, AIX or z/OS */
    const char *java_home;
    struct j9t_number pid;
    struct j9t_number start_time_ms; /* since 1970, UTC */
    struct j9t_number heap_limit;    /* bytes */
    struct j9t_number thread_count;
    const char *layout_source; /* where a core's struct layouts came from */
    j9t_texts options;         /* with secret values masked */
    J9T_LIST(struct j9t_library) libraries;
    const char *commit; /* of OpenJ9, abbreviated: "c53b6b93f4" */
    struct j9t_origin origin;
    J9T_RESERVED(32);
};

enum j9t_trust { J9T_TRUST_LOG, J9T_TRUST_SCAN, J9T_TRUST_FRAME_POINTER, J9T_TRUST_CFI, J9T_TRUST_CONTEXT };

/* On the first frame of a folded recursion: this and the next `length` - 1 frames occur `repeats` times in a row. */
struct j9t_cycle {
    uint32_t length, repeats;
};

struct j9t_native_frame {
    struct j9t_number pc;
    const char *module; /* the file's base name */
    struct j9t_number module_offset;
    enum j9t_owner owner;
    const char *symbol; /* demangled */
    struct j9t_number symbol_offset;
    bool symbol_is_inferred; /* the nearest entry of a JNI or JVMTI function table */
    const char *file;
    struct j9t_number line;
    enum j9t_trust trust;
    struct j9t_cycle cycle;
    bool is_forwarding; /* a system library, libffi or JNA's dispatcher: it only passes on its caller's arguments */
    J9T_RESERVED(4);
};
typedef J9T_LIST(struct j9t_native_frame) j9t_native_stack;

enum j9t_frame_mode { J9T_MODE_UNKNOWN, J9T_MODE_INTERPRETED, J9T_MODE_COMPILED, J9T_MODE_INLINED, J9T_MODE_NATIVE };

struct j9t_java_frame {
    const char *class_name; /* "java/lang/String" */
    const char *method;
    const char *signature;
    const char *file;
    struct j9t_number line;
    enum j9t_frame_mode mode;
    struct j9t_cycle cycle;
    J9T_RESERVED(4);
};
typedef J9T_LIST(struct j9t_java_frame) j9t_java_stack;

enum j9t_target {
    J9T_TARGET_UNKNOWN, /* there is no core to ask */
    J9T_TARGET_NOTHING,
    J9T_TARGET_CLASS,
    J9T_TARGET_OBJECT,
    J9T_TARGET_THREAD,
    J9T_TARGET_METHOD,
    J9T_TARGET_CODE,
    J9T_TARGET_STACK,
    J9T_TARGET_DATA,
};

struct j9t_register {
    const char *name; /* lower case */
    uint64_t value;
    enum j9t_target target;
    const char *description; /* "class demo/Logger" */
    J9T_RESERVED(4);
};

struct j9t_instruction {
    uint64_t address;
    const char *bytes; /* in hex */
    const char *text;
    const char *note; /* the method or class that an operand names */
    bool is_current;  /* the fault, or the call */
    J9T_RESERVED(4);
};
typedef J9T_LIST(struct j9t_instruction) j9t_instructions;

struct j9t_event {
    const char *time; /* "13:45:39.851234567", UTC */
    const char *id;   /* "j9vm.225" */
    const char *text; /* without the JDK's format files, a built-in description or NULL */
    J9T_RESERVED(4);
};

enum j9t_failure_kind {
    J9T_FAILURE_NONE, /* a dump taken on request */
    J9T_FAILURE_SIGNAL,
    J9T_FAILURE_ASSERTION,
    J9T_FAILURE_JIT_ASSERTION,
    J9T_FAILURE_ABORT,
    J9T_FAILURE_OOM,
    J9T_FAILURE_UNDETERMINED, /* nothing shows why the dump was written, so it may be a crash */
    J9T_FAILURE_STARTUP,      /* the JVM could not be created */
    J9T_FAILURE_JNI_CHECK,    /* -Xcheck:jni found a fatal error */
    J9T_FAILURE_CRIU,         /* a checkpoint or a restore failed */
    J9T_FAILURE_EXCEPTION,    /* an uncaught error other than OutOfMemoryError, such as StackOverflowError */
    J9T_FAILURE_KILLED,       /* by the kernel or the container runtime */
};

enum j9t_access { J9T_ACCESS_UNKNOWN, J9T_ACCESS_READ, J9T_ACCESS_WRITE, J9T_ACCESS_EXECUTE };

struct j9t_assertion {
    const char *file; /* base name; NULL if there is no assertion */
    struct j9t_number line;
    const char *condition;
    const char *tracepoint; /* "j9vm.225" */
    const char *message;    /* a JIT assertion's explanation */
    const char *thread;
    J9T_RESERVED(8);
};

struct j9t_thread {
    const char *name;
    struct j9t_number address; /* of its J9VMThread */
    struct j9t_number tid;
    J9T_RESERVED(8);
};

struct j9t_failure {
    enum j9t_failure_kind kind;
    const char *event;             /* the JVM's dump event: gpf, abort, systhrow, user... */
    struct j9t_number time_ms;     /* since 1970, UTC */
    const char *signal;            /* "SIGSEGV", whatever number the OS gives it */
    struct j9t_number signal_code; /* si_code, as 32 bits */
    struct j9t_number pc;
    struct j9t_number fault_address;
    enum j9t_access access;
    const char *fault_file; /* the file that is mapped at the fault address */
    struct j9t_number fault_file_offset;
    enum j9t_answer native_stack_exhausted;
    struct j9t_number vm_state;
    const char *vm_state_component; /* gc, jit, jni, interpreter... */
    const char *vm_state_meaning;   /* "class unloading" */
    const char *module;             /* base name of the library that holds the pc */
    const char *module_path;
    struct j9t_number module_offset;
    enum j9t_owner module_owner;
    bool module_is_forwarding; /* as for a native frame */
    struct j9t_assertion assertion;
    J9T_LIST(struct j9t_assertion) later_assertions;
    const char *compiling;       /* the method that the JIT was compiling: "demo/Shop.tax(IZ)I" */
    const char *compiled_method; /* the compiled method that holds the pc; "unknown" for other JIT code */
    const char *exception;       /* the class of the exception that triggered the dump */
    const char *oom_message;     /* only if the JVM wrote it, not the application */
    const char *abort_message;   /* what the C library printed before it aborted */
    j9t_texts messages;          /* the JVM's own lines about the failure, such as JVMSHRC442E */
    struct j9t_thread thread;
    J9T_LIST(struct j9t_register) registers;
    j9t_native_stack native_stack; /* innermost first, from the failure on: no signal handler's frames */
    j9t_java_stack java_stack;
    bool java_stack_is_stale; /* the thread was running, and this is the last state that it wrote down */
    j9t_instructions fault_code;
    j9t_instructions call_site_code; /* around the innermost compiled frame's call */
    J9T_LIST(struct j9t_event) last_events;
    bool is_gc_excessive; /* the collector had reported that it frees too little for the time that it takes */
    struct j9t_number requested_bytes; /* the size of the allocation that failed, in a full Java heap */
    J9T_RESERVED(32);
};

/* `thread` waits for `lock`, which the next step's thread holds. The last step waits for the first. */
struct j9t_wait {
    const char *thread;
    const char *lock; /* "java/lang/Object@0xfff2a310" */
    const char *how;  /* monitor, synchronizer or class-initialization */
    J9T_RESERVED(4);
};

struct j9t_deadlock {
    J9T_LIST(struct j9t_wait) steps;
    J9T_RESERVED(4);
};

enum j9t_role { J9T_OBSERVATION, J9T_CAUSE };
enum j9t_confidence { J9T_POSSIBLE, J9T_LIKELY, J9T_CERTAIN };

struct j9t_upstream {
    const char *url; /* NULL if the finding is about no upstream bug */
    const char *fixed_in;
    enum j9t_answer applies; /* J9T_NO: the same shape, but fixed in this release or without its preconditions */
    J9T_RESERVED(4);
};

struct j9t_finding {
    const char *id;
    enum j9t_role role;
    enum j9t_confidence confidence;
    const char *summary;
    const char *culprit; /* a class, method, library or file, by name: the same in every run of one bug */
    j9t_texts evidence;
    j9t_texts advice;
    struct j9t_upstream upstream;
    const char *thread;        /* in a hang, the name of the thread to look at */
    j9t_java_stack java_stack; /* of that thread */
    J9T_RESERVED(8);
};

/* A node of the dominator tree's top. Parents come before their children. */
struct j9t_retainer {
    const char *label;
    uint64_t retained_bytes;
    struct j9t_number parent; /* an index into the same list */
    J9T_RESERVED(4);
};

enum j9t_match { J9T_MATCH_SIMILAR, J9T_MATCH_EXACT };

/* An issue of a tracker that the failure is, or resembles. */
struct j9t_known_issue {
    const char *url;
    const char *description;
    enum j9t_match match;
    const char *status; /* fixed, open, closed or not-a-bug, when the issue was indexed */
    const char *fixed_in;
    enum j9t_answer applies;     /* J9T_NO: this release has the fix */
    bool is_possible_regression; /* it would be exact, but for that */
    const char *workaround;
    j9t_texts evidence;
    j9t_texts differences;
    J9T_RESERVED(8);
};

struct j9t_known_issue_search {
    const char *index_date; /* "2026-08-21"; NULL if the failure is no crash */
    const char *url;        /* a search of OpenJ9's tracker */
    J9T_RESERVED(4);
};

/* What reports keep of the thread dumps. The item types are private: plugins read `thread_dumps` instead. */
struct j9t_thread_summary {
    J9T_LIST(struct j9t_dump_counts) dumps;
    J9T_LIST(struct j9t_stack_group) stack_groups;
    J9T_LIST(struct j9t_blocking_node) blocking_tree;
    J9T_LIST(struct j9t_name_counts) name_patterns;
    J9T_LIST(struct j9t_thread_history) histories;
    J9T_LIST(struct j9t_flame_node) flame_graph;
    J9T_RESERVED(8);
};

struct j9t_incident {
    J9T_LIST(struct j9t_source) sources;
    J9T_LIST(struct j9t_diagnostic) diagnostics;
    struct j9t_vm vm;
    struct j9t_failure failure;
    J9T_LIST(struct j9t_deadlock) deadlocks;
    J9T_LIST(struct j9t_retainer) retainers; /* only after a heap analysis */
    J9T_LIST(struct j9t_finding) findings;
    j9t_texts next_steps;                          /* what to collect, and how */
    J9T_LIST(struct j9t_known_issue) known_issues; /* best first; filled after the signatures have run */
    struct j9t_known_issue_search known_issue_search;
    J9T_LIST(struct j9t_thread_dump *) thread_dumps; /* in the order of time; see threads.h */
    struct j9t_thread_summary thread_summary;
    /* See memory.h. NULL without a verbose GC log; NULL unless memory ran out or several dumps show it. */
    const struct j9t_gc_history *gc_history;
    const struct j9t_native_memory *native_memory;
    const struct j9t_heap_leak *heap_leak; /* see heap.h; NULL until the heap has been analyzed */
};

#endif
