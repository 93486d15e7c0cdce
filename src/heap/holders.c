#include "heap/holders.h"

#include "model/frame_roles.h"
#include "model/incident_json.h"
#include "util/text.h"

#include <ctype.h>

constexpr size_t MAX_THREAD_COUNT = 3;
constexpr size_t MAX_FRAME_COUNT = 64;

static const struct mapping kind_mapping = {ENUM_MAPPING(holder_kind, "unknown", "field", "static-field",
                                                         "local-variable", "thread", "thread-local", "executor-queue",
                                                         "finalizer-queue", "jni-global")};
static const struct member thread_members[] = {
    MAP_STRING("name", holder_thread, name),
    MAP_LIST("java_stack", holder_thread, stack, &java_frame_mapping),
    {},
};
static const struct mapping holder_thread_mapping = {OBJECT_MAPPING(holder_thread, thread_members)};
static const struct member holder_members[] = {
    MAP_VALUE("kind", holder, kind, &kind_mapping),   MAP_STRING("name", holder, name),
    MAP_STRING("description", holder, description),   MAP_LIST("threads", holder, threads, &holder_thread_mapping),
    MAP_UINT64("thread_count", holder, thread_count), {},
};
const struct mapping holder_mapping = {OBJECT_MAPPING(holder, holder_members)};

bool is_application_class(const struct graph_class *class)
{
    return class->name[0] != '[' && class->name[0] != '<' && !is_jdk_class(class->name);
}

/* Like the JDK's collections, these hold objects for their callers. */
static bool is_collection_library(const char *name)
{
    static const char *const packages[] = {
        "com/google/common/",
        "com/github/benmanes/caffeine/",
        "org/apache/commons/collections",
        "org/eclipse/collections/",
        "it/unimi/dsi/fastutil/",
        "gnu/trove/",
        "com/carrotsearch/hppc/",
        "org/jctools/",
        "org/agrona/",
        "scala/collection/",
        "kotlin/collections/",
        "clojure/lang/",
        "io/vavr/collection/",
        "org/ehcache/",
        "net/sf/ehcache/",
        "io/netty/util/collection/",
        "io/netty/util/internal/",
        "org/springframework/util/",
    };
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (starts_with(name, packages[i]))
            return true;
    return false;
}

bool is_container_class(const struct graph_class *class)
{
    return class->holds_references || starts_with(class->name, "java/util/") ||
           starts_with(class->name, "java/lang/ThreadLocal$") || is_collection_library(class->name);
}

struct holder_search {
    struct object_graph *graph;
    heap_path path;
    size_t step_count;
    const char *content_class;
    struct arena *arena;
    struct holder holder;
};

static void add_thread(struct holder_search *search, const struct graph_thread *thread)
{
    if (!thread || search->holder.thread_count++ >= MAX_THREAD_COUNT)
        return;
    struct holder_thread copy = {arena_strdup(search->arena, thread->name), thread->stack};
    copy.stack.count = min_u64(copy.stack.count, MAX_FRAME_COUNT);
    PUSH(search->arena, search->holder.threads, copy);
}

/* "pool-3-thread-12" becomes "pool-N-thread-N". */
static const char *get_pool_name(const char *thread_name, struct arena *arena)
{
    char *name = arena_strdup(arena, thread_name ?: ""), *end = name;
    for (const char *next = thread_name ?: ""; *next; next++)
        if (!isdigit((unsigned char)*next) || !isdigit((unsigned char)next[1]))
            *end++ = isdigit((unsigned char)*next) ? 'N' : *next;
    *end = '\0';
    return name;
}

static const char *append_content_class(const struct holder_search *search, const char *name)
{
    const char *content = get_stable_class_name(search->content_class, search->arena);
    return content ? arena_printf(search->arena, "%s holding %s", name, content) : name;
}

/* The class whose field or static the step at `index` is. nullptr for any other step. */
static const struct graph_class *get_owner_class(const struct holder_search *search, size_t index)
{
    const struct path_step *step = &search->path.items[index];
    if (step->via.kind == VIA_STATIC)
        return find_represented_class(search->graph, step->holder);
    return step->via.kind == VIA_FIELD ? get_object_class(search->graph, step->holder) : nullptr;
}

bool is_recursive_step(heap_path path, size_t index)
{
    if (path.items[index].via.kind != VIA_FIELD)
        return false;
    const char *owner = path.items[index - 1].object.class_name;
    size_t count = 0;
    FOR_EACH(step, path)
        count += string_equals(step->object.class_name, owner) ? step->repeats : 0;
    return count > 1;
}

/* The whole process shares these, so a field that leads to one does not own its contents. */
static bool is_shared_registry(const char *name)
{
    return string_equals(name, "com/sun/jmx/mbeanserver/Repository") ||
           string_equals(name, "java/util/logging/LogManager$RootLogger");
}

/* Returns the index of the last step before `end` that is a field of an application class or a registry, or 0. */
static size_t find_application_step(const struct holder_search *search, size_t end)
{
    for (size_t i = end; i-- > 1;) {
        const struct graph_class *owner = get_owner_class(search, i);
        if (owner && is_shared_registry(owner->name))
            return i;
        /* A lambda's captured variable has no name in the source. */
        if (owner && is_application_class(owner) && !is_collection_library(owner->name) &&
            !string_contains(owner->name, "$$Lambda") && !is_recursive_step(search->path, i))
            return i;
    }
    return 0;
}

static void blame_field(struct holder_search *search, size_t index)
{
    const struct path_step *step = &search->path.items[index];
    const bool is_static = step->via.kind == VIA_STATIC;
    const char *declaring_class = step->reference.declaring_class;
    const char *owner =
        declaring_class && !is_jdk_class(declaring_class) ? declaring_class : get_owner_class(search, index)->name;
    owner = get_stable_class_name(owner, search->arena);
    struct holder *holder = &search->holder;
    holder->kind = is_static ? HOLDER_STATIC_FIELD : HOLDER_FIELD;
    if (step->via.name) {
        holder->name = arena_printf(search->arena, "%s.%s", owner, step->via.name);
        holder->description = arena_printf(search->arena, "the %sfield %s", is_static ? "static " : "", holder->name);
    } else {
        holder->name = append_content_class(search, arena_strdup(search->arena, owner));
        holder->description = arena_printf(search->arena, "the %s in a %sfield of %s", step->object.class_name,
                                           is_static ? "static " : "", owner);
    }
}

/* Returns the index of the last step from an executor to its queue, or 0. */
static size_t find_executor_step(const struct holder_search *search)
{
    for (size_t i = search->path.count; i-- > 1;) {
        const struct graph_class *owner = get_owner_class(search, i);
        const struct path_step *step = &search->path.items[i];
        if (owner && step->via.kind == VIA_FIELD &&
            (string_equals(step->via.name, "workQueue") || string_contains(step->object.class_name, "Queue") ||
             string_contains(step->object.class_name, "Deque")) &&
            (is_subclass_of(search->graph, owner, "java/util/concurrent/AbstractExecutorService") ||
             ends_with(owner->name, "Executor")))
            return i;
    }
    return 0;
}

/* A worker leads to its executor within `depth` steps: Thread, FieldHolder, a wrapper, Worker, executor. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` is a small constant
static bool leads_to_executor(const struct object_graph *graph, object_id id, object_id executor, uint32_t depth)
{
    const struct graph_class *class = get_object_class(graph, id);
    if (class->is_array || find_represented_class(graph, id) || is_subclass_of(graph, class, "java/lang/ThreadGroup"))
        return false;
    const bool is_worker =
        ends_with(class->name, "$Worker") || is_subclass_of(graph, class, "java/util/concurrent/ForkJoinWorkerThread");
    for (struct reference_iterator references = {graph, .holder = id}; next_reference(&references);) {
        if (references.target == executor && is_worker)
            return true;
        /* Another thread is no part of this one. */
        if (depth && !is_subclass_of(graph, get_object_class(graph, references.target), "java/lang/Thread") &&
            leads_to_executor(graph, references.target, executor, depth - 1))
            return true;
    }
    return false;
}

static void blame_executor(struct holder_search *search, size_t index)
{
    const struct path_step *step = &search->path.items[index];
    FOR_EACH(thread, search->graph->threads)
        if (thread->object && leads_to_executor(search->graph, thread->object, step->holder, 3))
            add_thread(search, thread);
    struct holder *holder = &search->holder;
    const size_t field_index = find_application_step(search, index);
    if (field_index)
        blame_field(search, field_index);
    else
        holder->name = append_content_class(
            search, arena_printf(search->arena, "executor %s",
                                 holder->threads.count ? get_pool_name(holder->threads.items[0].name, search->arena)
                                                       : search->path.items[index - 1].object.class_name));
    holder->kind = HOLDER_EXECUTOR_QUEUE;
    holder->description = arena_printf(search->arena, "the %s (%s) of a %s%s%s", step->via.name ?: "queue",
                                       step->object.class_name, search->path.items[index - 1].object.class_name,
                                       field_index ? " in " : "", field_index ? holder->description : "");
}

static size_t find_step_to(const struct holder_search *search, const char *class_name)
{
    for (size_t i = search->path.count; i-- > 1;)
        if (string_equals(search->path.items[i].object.class_name, class_name))
            return i;
    return 0;
}

/* Returns the static field that holds the key of a ThreadLocalMap `entry`, as "demo/Context.CURRENT"; or nullptr. */
static const char *find_thread_local_name(const struct holder_search *search, uint64_t entry)
{
    struct object_graph *graph = search->graph;
    const object_id key =
        graph->vm ? graph->reader->find_object(graph, object_reference(graph->vm, entry, "referent")) : NO_OBJECT;
    for (size_t i = 0; key && i < graph->classes.count; i++) {
        const struct graph_class *class = &graph->classes.items[i];
        const uint32_t position =
            class->class_object ? find_reference_position(graph, class->class_object, key) : NO_INDEX;
        const char *name = position == NO_INDEX
                               ? nullptr
                               : graph->reader->describe_reference(graph, class->class_object, position).name;
        if (name)
            return arena_printf(search->arena, "%s.%s", class->name, name);
    }
    return nullptr;
}

static const struct graph_thread *find_thread(const struct object_graph *graph, object_id object)
{
    FOR_EACH(thread, graph->threads)
        if (thread->object == object)
            return thread;
    return nullptr;
}

static const char *format_thread(const struct holder_search *search)
{
    const struct holder *holder = &search->holder;
    return holder->threads.count ? arena_printf(search->arena, "thread \"%s\"", holder->threads.items[0].name ?: "")
                                 : "a thread";
}

static void blame_thread_local(struct holder_search *search, size_t map_index)
{
    add_thread(search, find_thread(search->graph, search->path.items[map_index].holder));
    const size_t entry_index = find_step_to(search, "java/lang/ThreadLocal$ThreadLocalMap$Entry");
    const char *name =
        entry_index ? find_thread_local_name(search, search->path.items[entry_index].object.address) : nullptr;
    struct holder *holder = &search->holder;
    holder->kind = HOLDER_THREAD_LOCAL;
    holder->name = name ?: append_content_class(search, "ThreadLocal");
    holder->description = arena_printf(search->arena, "%s of %s",
                                       name          ? arena_printf(search->arena, "the ThreadLocal %s", name)
                                       : entry_index ? "a ThreadLocal"
                                                     : "the ThreadLocals",
                                       format_thread(search));
}

static bool is_finalizing(const struct graph_thread *thread, const struct object_graph *graph,
                          const struct graph_class *class)
{
    FOR_EACH(frame, thread->stack)
        if (string_equals(frame->method, "finalize") && is_subclass_of(graph, class, frame->class_name ?: ""))
            return true;
    return false;
}

/* Without recorded roots, the queue shows as objects that nothing refers to, one of which is being finalized. */
static bool blame_finalizer(struct holder_search *search)
{
    const struct path_step *root = search->path.items;
    const struct graph_class *class = get_object_class(search->graph, root->target);
    FOR_EACH(thread, search->graph->threads)
        if (root->via.kind == VIA_INFERRED_ROOT
                ? is_finalizing(thread, search->graph, class)
                : root->via.kind == VIA_FINALIZER && starts_with(thread->name, "Finalizer "))
            add_thread(search, thread);
    if (root->via.kind != VIA_FINALIZER && !search->holder.thread_count)
        return false;
    search->holder.kind = HOLDER_FINALIZER_QUEUE;
    search->holder.name = get_stable_class_name(root->object.class_name, search->arena);
    search->holder.description = "the finalizer queue";
    return true;
}

/* The JDK's frames work for their caller, and compiled code saves its registers in the frames that it calls. */
const struct j9t_java_frame *find_owning_frame(const struct reference_info *root)
{
    j9t_java_stack callers = root->thread->stack;
    if (root->index < callers.count) {
        callers.items += root->index;
        callers.count -= root->index;
    }
    /* An inlined method has no slots of its own. */
    for (; callers.count > 1 && callers.items->mode == J9T_MODE_INLINED; callers.count--)
        callers.items++;
    return find_application_frame(&callers);
}

static void blame_thread_root(struct holder_search *search, const struct path_step *step)
{
    const struct reference_info *root = &step->reference;
    struct holder *holder = &search->holder;
    add_thread(search, root->thread);
    const struct j9t_java_frame *frame = root->kind == VIA_THREAD ? nullptr : find_owning_frame(root);
    if (frame) {
        holder->kind = HOLDER_LOCAL_VARIABLE;
        holder->name = arena_printf(search->arena, "%s.%s", get_stable_class_name(frame->class_name, search->arena),
                                    frame->method ?: "?");
        holder->description = arena_printf(search->arena, "the %s in a local variable of %s in %s",
                                           step->object.class_name, holder->name, format_thread(search));
    } else {
        holder->kind = HOLDER_THREAD;
        holder->name = append_content_class(
            search, arena_printf(search->arena, "thread %s", get_pool_name(root->thread->name, search->arena)));
        holder->description = format_thread(search);
    }
}

/* With no application field on the path, the last stack slot or static on it is the nearest thing that has a name. */
static void blame_root(struct holder_search *search)
{
    for (size_t i = search->step_count; i-- > 0;) {
        const struct path_step *step = &search->path.items[i];
        if (step->reference.thread) {
            blame_thread_root(search, step);
            return;
        }
        if (step->via.kind == VIA_STATIC && get_owner_class(search, i)) {
            blame_field(search, i);
            if (step->via.name)
                search->holder.name = append_content_class(search, search->holder.name);
            return;
        }
    }
    const struct path_step *root = search->path.items;
    const bool is_jni_global = root->via.kind == VIA_JNI_GLOBAL;
    search->holder.kind = is_jni_global ? HOLDER_JNI_GLOBAL : HOLDER_UNKNOWN;
    const char *name =
        is_jni_global ? "JNI global reference" : get_stable_class_name(root->object.class_name, search->arena);
    search->holder.name = string_equals(root->object.class_name, search->content_class) && !is_jni_global
                              ? name
                              : append_content_class(search, name);
    search->holder.description = is_jni_global ? "JNI global references" : root->via.label;
    if (root->via.kind == VIA_INFERRED_ROOT && !string_equals(root->object.class_name, search->content_class))
        search->holder.description =
            arena_printf(search->arena, "the %s in %s", root->object.class_name, root->via.label);
}

struct holder find_holder(struct object_graph *graph, heap_path path, size_t step_count, const char *content_class,
                          struct arena *arena)
{
    struct holder_search search = {graph, path, step_count, content_class, arena, {}};
    if (!path.count || blame_finalizer(&search))
        return search.holder;
    const size_t field_index = find_application_step(&search, step_count), executor_index = find_executor_step(&search);
    const size_t map_index = find_step_to(&search, "java/lang/ThreadLocal$ThreadLocalMap");
    if (executor_index && executor_index >= field_index) {
        blame_executor(&search, executor_index);
    } else if (map_index && (map_index > field_index || path.items[field_index].via.kind != VIA_STATIC)) {
        blame_thread_local(&search, map_index);
    } else if (field_index) {
        blame_field(&search, field_index);
        if (search.holder.kind == HOLDER_FIELD)
            add_thread(&search, path.items[0].reference.thread);
    } else {
        blame_root(&search);
    }
    return search.holder;
}
