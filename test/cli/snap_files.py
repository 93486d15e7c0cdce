"""Writes Snap files forward, entry by entry, as the JVM fills its buffers."""
import struct

START_MS, START_TICKS = 1_600_000_000_000, 5 << 32  # 12:26:40 UTC, on a clock of nanoseconds


class Thread:
    def __init__(self, snap, address, name):
        self.snap, self.address, self.name = snap, address, name.encode() + b"\0"
        self.stream, self.ends, self.ticks = bytearray(1), [0], None

    def add(self, nanos, point, arguments=b"", is_assertion=False):
        component, number = point.rsplit(".", 1)
        ticks = START_TICKS + nanos
        if self.ticks and self.ticks >> 32 != ticks >> 32:
            self.stream += bytes(3) + self.snap.pack("I", self.ticks >> 32) + b"\x08"
        self.ticks = ticks
        entry = (int(number) + 257 + 0x4000 * is_assertion).to_bytes(3, "big")
        entry += self.snap.pack("II", ticks & 0xffffffff, len(component)) + component.encode() + arguments
        size = len(entry) + 1
        self.stream += entry + bytes([size & 0xff]) + (bytes([0, 0, size >> 8, 4]) if size > 255 else b"")
        self.ends.append(len(self.stream) - 1)

    def assertion(self, nanos, file, line, condition):
        arguments = file.encode() + b"\0" + self.snap.pack("i", line) + condition.encode() + b"\0"
        self.add(nanos, "j9vm.225", arguments, is_assertion=True)

    def record(self, lap, body, newest):
        first = 64 + len(self.name)
        return self.snap.pack("7Q2i", self.ticks, lap, START_TICKS + 10**11, START_MS + 10**5, self.address, 1, 2,
                              first, first + newest) + self.name + body

    def records(self):
        room = self.snap.record_size - 64 - len(self.name)
        laps = [self.stream[at:at + room] for at in range(0, len(self.stream), room)]
        if self.snap.is_external:
            newest = {end // room: end % room for end in self.ends}
            return b"".join(self.record(i, laps[i].ljust(room, b"\0"), newest[i]) for i in reversed(range(len(laps))))
        older = laps[-2] if len(laps) > 1 else bytes(room)
        return self.record(0, laps[-1] + older[len(laps[-1]):], len(laps[-1]) - 1)


class Snap:
    def __init__(self, order="<", record_size=1024, pointer_size=8, is_external=False, options=(),
                 level="JRE 21 Linux amd64-64 (build 21.0.7+6)"):
        self.order, self.record_size, self.pointer_size = order, record_size, pointer_size
        self.is_external, self.options, self.level, self.threads = is_external, options, level, []

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def thread(self, address, name):
        self.threads.append(Thread(self, address, name))
        return self.threads[-1]

    def section(self, eyecatcher, body):
        return eyecatcher + self.pack("3i", 16 + len(body), 5, 0) + body

    def to_bytes(self):
        times = self.section(b"UTTS",
                             self.pack("2Q4i", START_TICKS, START_MS, self.is_external, 0, self.pointer_size, 0))
        level = self.section(b"UTSS", self.level.encode() + b"\0")
        options = self.section(b"UTSO", "".join(option + "\n" for option in self.options).encode() + b"\0")
        offsets = self.pack("8i", self.record_size, 0x12345678, 48, 48 + len(times), 48 + len(times + level), 0, 0, 0)
        return self.section(b"UTTH", offsets + times + level + options) + b"".join(t.records() for t in self.threads)
