"""Series of generated javacores, beside grep. Their sections have the proportions of a Liberty server's."""
import sys

from common import ROOT, WORK, finish, heading, j9triage, row, seconds, show_time

sys.path.append(str(ROOT / "test/cli"))
from javacores import (CONDITION, IDLE_WORKER, REQUEST, SOCKET_READ, Thread, create_pool, format_javacore,  # noqa: E402
                       frame)


def create_threads(thread_count, dump_index):
    """A tenth are in requests whose innermost frames differ, another tenth are behind a lock, and the rest are idle."""
    server_frames = [frame(f"filter{depth}", depth) for depth in range(50)]
    count = thread_count // 10
    busy = [Thread(f"exec-{index}", [*SOCKET_READ, *(frame(f"call{(index + dump_index) % 40}_{depth}")
                                                     for depth in range(8)),
                                     *server_frames, *REQUEST], cpu_percent=1) for index in range(count)]
    blocked = create_pool("batch-", count, [frame("lookup"), *REQUEST], "B", "demo/Inventory@0x100", owner="exec-0")
    return busy + blocked + create_pool("idle-", thread_count - 2 * count, IDLE_WORKER, "P", f"{CONDITION}@0x5000")


def write_series(thread_count, dump_count, class_count):
    directory = WORK / f"javacores-{thread_count}"
    directory.mkdir(parents=True, exist_ok=True)
    classes = [f"3CLTEXTCLASS   \t\t\tcom/example/server/part{index % 97}/internal/Class{index}(0x{index << 8:016X})"
               for index in range(class_count)]
    for index in range(dump_count):
        text = format_javacore(create_threads(thread_count, index), index * 30, classes=classes)
        (directory / f"javacore.{index}.txt").write_text(text)
    return directory


heading("Javacores")
series = write_series(100, 9, 33000)
ours, grep = seconds(j9triage(series)), seconds(["grep", "-c", "3XMTHREADINFO", *sorted(series.iterdir())])
row("Nine javacores of 3 MB", f"{show_time(ours)}; grep -c {show_time(grep)}; {ours / grep:.1f} times as long",
    "4 times", ours <= 4 * grep)
few, many = write_series(2000, 3, 0), write_series(20000, 3, 0)
for command in "triage", "threads":
    times = [seconds(j9triage(command, directory), runs=5, warmup=1) for directory in (few, many)]
    row(f"{command}: three javacores of 2,000 and of 20,000 threads", " and ".join(map(show_time, times)), "linear",
        times[1] < times[0] * 12)
finish()
