#include "model/thread_stack.h"

#include "model/frame_roles.h"
#include "model/stack_fold.h"
#include "util/text.h"

#include <string.h>
#include <xxhash.h>

/* The reason for a wait is within this many frames of the call that blocks. */
static constexpr size_t MAX_WAIT_DEPTH = 14;

/* Matches a frame whose class name contains `class_part`, and whose method starts with `method_prefix`. A final
 * parenthesis in that requires the whole name. */
struct frame_pattern {
    const char *class_part, *method_prefix;
    enum j9t_activity activity;
};

/* Innermost frames that block the thread. An unmounted virtual thread ends in Continuation.yield. */
static const struct frame_pattern blocking_calls[] = {
    {"java/lang/Thread", "sleep", J9T_ACTIVITY_SLEEP},
    {"java/lang/Object", "wait", J9T_ACTIVITY_WAIT},
    {"misc/Unsafe", "park", J9T_ACTIVITY_WAIT},
    {"jdk/internal/vm/Continuation", "yield", J9T_ACTIVITY_WAIT},
    {"java/lang/VirtualThread", "park", J9T_ACTIVITY_WAIT},
    {"java/util/concurrent/locks/LockSupport", "park", J9T_ACTIVITY_WAIT},
    {},
};

/* Callers of those that decide the reason, whatever synchronizer they use. */
static const struct frame_pattern wait_purposes[] = {
    {"", "getTask(", J9T_ACTIVITY_IDLE},
    {"", "takeTask(", J9T_ACTIVITY_IDLE},
    {"", "idleJobPoll", J9T_ACTIVITY_IDLE},
    {"", "reservedWait", J9T_ACTIVITY_IDLE},
    {"", "waitForRequest", J9T_ACTIVITY_IDLE},
    {"ForkJoinPool", "awaitWork", J9T_ACTIVITY_IDLE},
    {"java/util/TimerThread", "mainLoop", J9T_ACTIVITY_IDLE},
    {"java/lang/ref/ReferenceQueue", "remove", J9T_ACTIVITY_IDLE},
    {"sun/nio/ch/NioSocketImpl", "accept", J9T_ACTIVITY_IDLE},
    {"sun/nio/ch/ServerSocketChannelImpl", "accept", J9T_ACTIVITY_IDLE},
    {"sun/nio/ch/", "park", J9T_ACTIVITY_NETWORK},
    {"jdk/internal/net/http/", "send", J9T_ACTIVITY_NETWORK},
    {"Pool", "lease", J9T_ACTIVITY_RESOURCE},
    {"Pool", "acquire", J9T_ACTIVITY_RESOURCE},
    {"Pool", "checkout", J9T_ACTIVITY_RESOURCE},
    {"Pool", "checkOut", J9T_ACTIVITY_RESOURCE},
    {"Pool", "getResource", J9T_ACTIVITY_RESOURCE},
    {"Pool", "getPoolEntry", J9T_ACTIVITY_RESOURCE},
    {"Pool", "createOrWaitForConnection", J9T_ACTIVITY_RESOURCE},
    {"Pool", "reserveResource", J9T_ACTIVITY_RESOURCE},
    {"", "getConnection", J9T_ACTIVITY_RESOURCE},
    {"", "borrow", J9T_ACTIVITY_RESOURCE},
    {"", "acquireConnection", J9T_ACTIVITY_RESOURCE},
    {"", "takeConnection", J9T_ACTIVITY_RESOURCE},
    {"ConnectionPool", "get", J9T_ACTIVITY_RESOURCE},
    {"ConnectionPool", "take", J9T_ACTIVITY_RESOURCE},
    {"Future", "get(", J9T_ACTIVITY_RESULT},
    {"Promise", "await", J9T_ACTIVITY_RESULT},
    {},
};

/* The JDK's synchronizers. */
static const struct frame_pattern wait_mechanisms[] = {
    {"java/util/concurrent/Semaphore", "", J9T_ACTIVITY_PERMIT},
    {"java/util/concurrent/CompletableFuture", "join", J9T_ACTIVITY_RESULT},
    {"java/util/concurrent/ForkJoinTask", "", J9T_ACTIVITY_RESULT},
    {"java/util/concurrent/CountDownLatch", "await", J9T_ACTIVITY_RESULT},
    {"java/util/concurrent/CyclicBarrier", "await", J9T_ACTIVITY_RESULT},
    {"java/util/concurrent/Phaser", "", J9T_ACTIVITY_RESULT},
    {"java/util/concurrent/ExecutorCompletionService", "", J9T_ACTIVITY_RESULT},
    {"java/util/concurrent/", "awaitTermination", J9T_ACTIVITY_RESULT},
    {"java/lang/Thread", "join", J9T_ACTIVITY_RESULT},
    {"Process", "waitFor", J9T_ACTIVITY_RESULT},
    {"java/lang/VirtualThread", "sleep", J9T_ACTIVITY_SLEEP},
    {"Queue", "take", J9T_ACTIVITY_IDLE},
    {"Queue", "poll", J9T_ACTIVITY_IDLE},
    {"Deque", "take", J9T_ACTIVITY_IDLE},
    {"Deque", "poll", J9T_ACTIVITY_IDLE},
    {},
};

static const struct frame_pattern lock_calls[] = {
    {"java/util/concurrent/locks/Reentrant", "lock", J9T_ACTIVITY_LOCK},
    {"java/util/concurrent/locks/Reentrant", "tryLock", J9T_ACTIVITY_LOCK},
    {"java/util/concurrent/locks/StampedLock", "", J9T_ACTIVITY_LOCK},
    {},
};

/* Worker loops that park without a method of their own for it. */
static const struct frame_pattern parking_workers[] = {
    {"ForkJoinPool", "runWorker", J9T_ACTIVITY_IDLE},
    {"ForkJoinPool", "scan", J9T_ACTIVITY_IDLE},
    {"EnhancedQueueExecutor", "", J9T_ACTIVITY_IDLE},
    {},
};

/* Frames at or near a native method that blocks in the operating system. */
static const struct frame_pattern system_calls[] = {
    {"", "accept", J9T_ACTIVITY_IDLE},
    {"", "socketAccept", J9T_ACTIVITY_IDLE},
    {"Selector", "doSelect", J9T_ACTIVITY_IDLE},
    {"sun/nio/ch/EPoll", "wait", J9T_ACTIVITY_IDLE},
    {"sun/nio/ch/EPoll", "epollWait", J9T_ACTIVITY_IDLE},
    {"sun/nio/ch/KQueue", "", J9T_ACTIVITY_IDLE},
    {"sun/nio/ch/Iocp", "getQueued", J9T_ACTIVITY_IDLE},
    {"sun/nio/fs/", "poll", J9T_ACTIVITY_IDLE},
    {"sun/nio/fs/", "GetQueued", J9T_ACTIVITY_IDLE},
    {"io/netty/channel/", "epoll", J9T_ACTIVITY_IDLE},
    {"com/ibm/io/async/", "aio_getioev", J9T_ACTIVITY_IDLE},
    {"attach/", "waitSemaphore", J9T_ACTIVITY_IDLE},
    {"SignalDispatcher", "waitForSignal", J9T_ACTIVITY_IDLE},
    {"java/lang/", "waitForProcessExit", J9T_ACTIVITY_IDLE},
    {"java/lang/VirtualThread", "takeVirtualThreadListToUnblock", J9T_ACTIVITY_IDLE},
    {"OperatingSystemNotificationThread", "processNotificationLoop", J9T_ACTIVITY_IDLE},
    {"MemoryNotificationThread", "processNotificationLoop", J9T_ACTIVITY_IDLE},
    {"sun/awt/", "eventLoop", J9T_ACTIVITY_IDLE},
    {"sun/awt/", "waitForEvents", J9T_ACTIVITY_IDLE},
    {"java/lang/ProcessImpl", "waitFor", J9T_ACTIVITY_RESULT},
    {"Socket", "", J9T_ACTIVITY_NETWORK},
    {"Datagram", "", J9T_ACTIVITY_NETWORK},
    {"java/net/Inet", "", J9T_ACTIVITY_NETWORK},
    {"java/io/File", "", J9T_ACTIVITY_FILE},
    {"java/io/RandomAccessFile", "", J9T_ACTIVITY_FILE},
    {"FileSystem", "", J9T_ACTIVITY_FILE},
    {"FileDispatcher", "", J9T_ACTIVITY_FILE},
    {"sun/nio/fs/", "", J9T_ACTIVITY_FILE},
    {},
};

static const struct frame_pattern worker_loops[] = {
    {"ThreadPoolExecutor$Worker", "run", J9T_ACTIVITY_RUNNING},
    {"ForkJoinWorkerThread", "run", J9T_ACTIVITY_RUNNING},
    {"ThreadPool$", "run", J9T_ACTIVITY_RUNNING},
    {"EnhancedQueueExecutor$ThreadBody", "run", J9T_ACTIVITY_RUNNING},
    {"weblogic/work/ExecuteThread", "run", J9T_ACTIVITY_RUNNING},
    {},
};

static const struct frame_pattern future_bodies[] = {
    {"java/util/concurrent/FutureTask", "run", J9T_ACTIVITY_RUNNING},
    {"java/util/concurrent/CompletableFuture$", "run", J9T_ACTIVITY_RUNNING},
    {"java/util/concurrent/ForkJoinTask", "doExec", J9T_ACTIVITY_RUNNING},
    {},
};

static const struct frame_pattern request_dispatchers[] = {
    {"Servlet", "service", J9T_ACTIVITY_RUNNING},
    {"FilterChain", "doFilter", J9T_ACTIVITY_RUNNING},
    {"org/apache/catalina/connector/CoyoteAdapter", "service", J9T_ACTIVITY_RUNNING},
    {"org/eclipse/jetty/server/Server", "handle", J9T_ACTIVITY_RUNNING},
    {"io/undertow/server/Connectors", "executeRootHandler", J9T_ACTIVITY_RUNNING},
    {"com/sun/net/httpserver/Filter$Chain", "doFilter", J9T_ACTIVITY_RUNNING},
    {"io/grpc/stub/ServerCalls", "onHalfClose", J9T_ACTIVITY_RUNNING},
    {},
};

static bool matches_method(const char *method, const char *prefix)
{
    for (; *prefix && *prefix == *method; prefix++)
        method++;
    return !*prefix || (*prefix == '(' && !*method);
}

/* Returns the activity of the first pattern that matches one of the first `depth` frames, or J9T_ACTIVITY_NONE. */
static enum j9t_activity match_frames(const j9t_java_stack *frames, size_t depth, const struct frame_pattern *patterns)
{
    for (const struct frame_pattern *pattern = patterns; pattern->class_part; pattern++) {
        for (size_t i = 0; i < min_u64(depth, frames->count); i++) {
            const struct j9t_java_frame *frame = &frames->items[i];
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list with a count has items. */
            if (frame->method && matches_method(frame->method, pattern->method_prefix) &&
                string_contains(frame->class_name, pattern->class_part))
                return pattern->activity;
        }
    }
    return J9T_ACTIVITY_NONE;
}

/* Returns the number of innermost frames that belong to the blocking call: the JDK's, up to the start of a task. */
static size_t count_blocking_frames(const j9t_java_stack *frames)
{
    size_t count = 0;
    while (count < frames->count && is_jdk_class(frames->items[count].class_name) &&
           !string_equals(frames->items[count].method, "doExec"))
        count++;
    return count;
}

static enum j9t_activity classify_wait(const j9t_java_stack *frames)
{
    const size_t jdk_depth = count_blocking_frames(frames);
    const enum j9t_activity purpose = match_frames(frames, min_u64(jdk_depth + 6, MAX_WAIT_DEPTH), wait_purposes);
    /* Idle workers queue up for the lock of their pool's work queue. */
    if (purpose != J9T_ACTIVITY_IDLE && match_frames(frames, jdk_depth, lock_calls))
        return J9T_ACTIVITY_LOCK;
    return purpose ?: match_frames(frames, jdk_depth, wait_mechanisms) ?: match_frames(frames, min_u64(jdk_depth + 1, 4), parking_workers) ?: J9T_ACTIVITY_WAIT;
}

static enum j9t_activity classify_activity(const j9t_java_stack *frames)
{
    if (!frames->count)
        return J9T_ACTIVITY_NONE;
    const enum j9t_activity blocking_call = match_frames(frames, 1, blocking_calls);
    if (blocking_call)
        return blocking_call == J9T_ACTIVITY_WAIT ? classify_wait(frames) : blocking_call;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list with a count has items. */
    if (frames->items[0].mode != J9T_MODE_NATIVE)
        return J9T_ACTIVITY_RUNNING;
    const bool is_nio = starts_with(frames->items[0].class_name, "sun/nio/ch/");
    return match_frames(frames, is_nio ? min_u64(count_blocking_frames(frames), 6) : 1, system_calls)
               ?: J9T_ACTIVITY_RUNNING;
}

/* The name of a hidden class ends in a serial number or an address, which differ between runs and readers. */
static size_t measure_stable_name(const char *class_name)
{
    const char *suffix = strstr(class_name, "$$Lambda") ?: strstr(class_name, "/0");
    return suffix ? (size_t)(suffix - class_name) : strlen(class_name);
}

static uint64_t hash_frames(const j9t_java_stack *frames)
{
    uint64_t hash = 0;
    FOR_EACH(frame, *frames) {
        if (!frame->class_name || !frame->method)
            continue;
        hash = XXH3_64bits_withSeed(frame->class_name, measure_stable_name(frame->class_name), hash);
        hash = XXH3_64bits_withSeed(frame->method, strlen(frame->method), hash + frame->line.value);
    }
    return hash;
}

char *format_method_name(const struct j9t_java_frame *frame, struct arena *arena)
{
    if (!frame || !frame->class_name || !frame->method)
        return nullptr;
    const bool is_lambda = string_contains(frame->class_name, "$$Lambda");
    return arena_printf(arena, "%.*s%s.%s", (int)measure_stable_name(frame->class_name), frame->class_name,
                        is_lambda ? "$$Lambda" : "", frame->method);
}

const struct j9t_thread_stack *create_thread_stack(j9t_java_stack frames, struct arena *arena)
{
    struct j9t_thread_stack *stack = ARENA_NEW(arena, struct j9t_thread_stack, 1);
    fold_java_stack(&frames);
    const size_t size = frames.count * sizeof *frames.items;
    frames.items = size ? memcpy(arena_alloc(arena, 1, size), frames.items, size) : nullptr;
    *stack = (struct j9t_thread_stack){
        .frames = frames,
        .hash = hash_frames(&frames),
        .activity = classify_activity(&frames),
        .application_frame = find_application_frame(&frames),
        .is_pool_worker = match_frames(&frames, frames.count, worker_loops) != J9T_ACTIVITY_NONE,
        .is_running_future = match_frames(&frames, frames.count, future_bodies) != J9T_ACTIVITY_NONE,
        .is_serving_request = match_frames(&frames, frames.count, request_dispatchers) != J9T_ACTIVITY_NONE,
    };
    /* A request that takes from a queue or uses a selector is waiting for something that it needs. */
    if (stack->is_serving_request && stack->activity == J9T_ACTIVITY_IDLE)
        stack->activity = match_frames(&frames, 1, blocking_calls) ?: J9T_ACTIVITY_NETWORK;
    stack->application_method = format_method_name(stack->application_frame ?: frames.items, arena);
    return stack;
}

const struct j9t_java_frame *find_frame(const struct j9t_thread_stack *stack, const char *class_name,
                                        const char *method, size_t depth)
{
    for (size_t i = 0; i < min_u64(depth, stack->frames.count); i++) {
        const struct j9t_java_frame *frame = &stack->frames.items[i];
        if (string_equals(frame->method, method) && (!class_name || string_equals(frame->class_name, class_name)))
            return frame;
    }
    return nullptr;
}
