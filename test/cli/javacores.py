"""Writes javacores in the format of OpenJ9 0.59.0, from a description of their threads."""
import dataclasses

PARK = ["jdk/internal/misc/Unsafe.park(Native Method)",
        "java/util/concurrent/locks/LockSupport.park(LockSupport.java:1)"]
WAIT = ["java/lang/Object.waitImpl(Native Method)", "java/lang/Object.wait(Object.java:2)"]
SLEEP = ["java/lang/Thread.sleepImpl(Native Method)"]
SOCKET_READ = ["sun/nio/ch/SocketDispatcher.read0(Native Method)",
               "java/net/Socket$SocketInputStream.read(Socket.java:3)"]
WORKER = ["java/util/concurrent/ThreadPoolExecutor.runWorker(ThreadPoolExecutor.java:4)",
          "java/util/concurrent/ThreadPoolExecutor$Worker.run(ThreadPoolExecutor.java:5)"]
TASK = ["java/util/concurrent/FutureTask.run(FutureTask.java:6)", *WORKER]
REQUEST = ["jakarta/servlet/http/HttpServlet.service(HttpServlet.java:7)", *WORKER]
IDLE_WORKER = [*PARK, "java/util/concurrent/LinkedBlockingQueue.take(LinkedBlockingQueue.java:8)",
               "java/util/concurrent/ThreadPoolExecutor.getTask(ThreadPoolExecutor.java:9)", *WORKER]
LOCK = [*PARK, "java/util/concurrent/locks/ReentrantLock.lock(ReentrantLock.java:10)"]
SYNC = "java/util/concurrent/locks/ReentrantLock$NonfairSync"
CONDITION = "java/util/concurrent/locks/AbstractQueuedSynchronizer$ConditionObject"
FLAGS = {"R": 0x1, "B": 0x281, "CW": 0x181, "P": 0x20081}
VERBS = {"B": "Blocked", "CW": "Waiting", "P": "Parked"}


@dataclasses.dataclass
class Thread:
    """`lock` is "CLASS@ADDRESS". `owner` is a thread's name, which has terminated if no such thread is listed."""
    name: str
    frames: list
    state: str = "R"
    lock: str = None
    owner: str = None
    is_timed: bool = False
    cpu_percent: float = 0
    allocates: bool = False
    flags: int = None
    vm_state: str = None


def frame(method, line=1):
    return f"demo/Shop.{method}(Shop.java:{line})"


def create_pool(prefix, count, frames, state="R", lock=None, **options):
    """"{}" in `lock` gives each thread an object of its own."""
    return [Thread(f"{prefix}{index}", frames, state, lock and lock.format(f"{0x7000 + index * 16:X}"), **options)
            for index in range(1, count + 1)]


def get_tid(index):
    return 1000 + index


def get_thread_object(index):
    return 0xE0000000 + index * 0x100


def format_thread(thread, index, indexes, second):
    def format_reference(other):
        return f"J9VMThread:0x{0x10000 + other * 0x100:016X}"
    flags = (FLAGS[thread.state] if thread.flags is None else thread.flags) | (0x80000 if thread.is_timed else 0)
    yield (f'3XMTHREADINFO      "{thread.name}" {format_reference(index)}, omrthread_t:0x00007F0000001000, '
           f"java/lang/Thread:0x{get_thread_object(index):016X}, state:{thread.state}, prio=5")
    yield f"3XMJAVALTHREAD            (java/lang/Thread getId:0x{index + 1:X}, isDaemon:true)"
    yield (f"3XMTHREADINFO1            (native thread ID:0x{get_tid(index):X}, native priority:0x5, native "
           f"policy:UNKNOWN, vmstate:{thread.vm_state or thread.state}, vm thread flags:0x{flags:08x})")
    cpu_seconds = 0.01 + second * thread.cpu_percent / 100
    yield f'3XMCPUTIME               CPU usage total: {cpu_seconds:.9f} secs, current category="Application"'
    if thread.lock:
        owner = "<unknown>" if thread.state == "P" else "<unowned>"
        if thread.owner:
            reference = format_reference(indexes[thread.owner]) if thread.owner in indexes else "J9VMThread:<null>"
            owner = (f'"{thread.owner}" ({reference}, '
                     f"java/lang/Thread:0x{get_thread_object(indexes.get(thread.owner, 0xFFFFF)):016X})")
        yield f"3XMTHREADBLOCK     {VERBS[thread.state]} on: {thread.lock} Owned by: {owner}"
    yield f"3XMHEAPALLOC             Heap bytes allocated since last GC cycle={4096 + second * thread.allocates} (0x0)"
    yield "3XMTHREADINFO3           Java callstack:"
    yield from (f"4XESTACKTRACE                at {text}" for text in thread.frames)
    yield "NULL"


def format_javacore(threads, second=0, title='Dump Event "user" (00004000) received', pid=4242, version=21,
                    uptime=10, is_exclusive=True, locks=(), classes=()):
    """The dump is written `second` seconds after 10:00:00, and `uptime` more after the JVM started."""
    indexes = {thread.name: index for index, thread in enumerate(threads)}
    time = f"10:{second // 60:02}:{second % 60:02}"
    lines = [
        "0SECTION       TITLE subcomponent dump routine",
        f"1TISIGINFO     {title}",
        f"1TIDATETIME    Date: 2026/03/02 at {time}:000",
        f"1TINANOTIME    System nanotime: {(1000 + uptime + second) * 10 ** 9}",
        f"1TIFILENAME    Javacore filename:    /javacore.20260302.{time.replace(':', '')}.{pid}.{second + 1:04}.txt",
        f"1TIPREPSTATE   Prep State: {'0x4 (exclusive_vm_access)' if is_exclusive else '0x0'}",
        "0SECTION       ENVINFO subcomponent dump routine",
        f"1CIJAVAVERSION JRE {version} Linux amd64-64 (build {version}+35)",
        "1CISTARTTIME   JVM start time: 2026/03/02 at 09:00:00:123",
        f"1CISTARTNANO   JVM start nanotime: {1000 * 10 ** 9}",
        f"1CIPROCESSID   Process ID: {pid} (0x{pid:X})",
        "0SECTION       LOCKS subcomponent dump routine",
        *locks,
        "0SECTION       THREADS subcomponent dump routine",
        "1XMTHDINFO     Thread Details",
        *(line for index, thread in enumerate(threads) for line in format_thread(thread, index, indexes, second)),
        "0SECTION       CLASSES subcomponent dump routine",
        *classes,
        "0SECTION       Javadump End section",
    ]
    return "\n".join(lines) + "\n"


def format_top(threads, second, hour=10):
    """One screen of `top -b -H`."""
    rows = [f"{get_tid(index):>7} app 20 0 32798 4632 943 R {thread.cpu_percent:5.1f} 3.8 0:41.75 {thread.name[:15]}"
            for index, thread in enumerate(threads)]
    return "\n".join([f"top - {hour}:00:{second:02} up  7:48,  0 users,  load average: 2.01, 2.97, 2.93",
                      f"Threads: {len(threads)} total,   1 running", "",
                      "    PID USER PR NI VIRT RES SHR S %CPU %MEM TIME+ COMMAND", *rows, "", ""])
