"""Writes PHD files. It shares nothing with the reader, and picks the smallest record form, as the JVM does."""
import struct

PRIMITIVE_TYPES = "ZCFDBSIJ"
ELEMENT_SIZES = dict(zip(PRIMITIVE_TYPES, (1, 2, 4, 8, 1, 2, 4, 8)))


def encode(value, size):
    return (value % (1 << 8 * size)).to_bytes(size, "big")


def get_size_code(*values):
    return next(code for code in range(4) if all(abs(value) < 1 << (8 << code) - 1 for value in values))


class HeapDump:
    """Add classes and objects in any order; `references[address]` may be extended afterwards."""

    def __init__(self, word_size=8, version=6, has_short_hashes=False, start=0x10000000):
        self.word_size, self.version, self.has_short_hashes = word_size, version, has_short_hashes
        self.next_address = start
        self.classes, self.objects, self.references = {}, [], {}
        self.bootstrap_loader = self.allocate(16)
        for name, parent in (("java/lang/Object", None), ("java/lang/Class", "java/lang/Object"),
                             ("java/lang/ClassLoader", "java/lang/Object"), ("java/lang/Thread", "java/lang/Object"),
                             ("com/ibm/oti/vm/BootstrapClassLoader", "java/lang/ClassLoader")):
            self.add_class(name, parent)
        self.objects.append((self.bootstrap_loader, "object", self.find_class(name), 0, False))

    def allocate(self, size):
        address = self.next_address
        self.next_address += max(16, -(-size // 8) * 8)
        self.references[address] = []
        return address

    def find_class(self, name):
        """The newest class of that name, which is defined on first use."""
        matches = [address for address, entry in self.classes.items() if entry[0] == name]
        return matches[-1] if matches else self.add_class(name)

    def add_class(self, name, parent="java/lang/Object", loader=None, statics=(), size=20):
        parent_address = self.find_class(parent) if parent else 0
        address = self.allocate(size)
        self.classes[address] = name, parent_address, size
        self.references[address] = [loader or self.bootstrap_loader, *statics]
        return address

    def add_object(self, class_name, *references, is_hashed=False):
        return self._add(24, "object", self.find_class(class_name), 0, references, is_hashed)

    def add_array(self, component, references, length=None, is_hashed=False):
        length = length or len(references)
        return self._add(8 + 4 * length, "array", self.find_class(component), length, references, is_hashed)

    def add_primitives(self, letter, length, is_hashed=False):
        return self._add(8 + ELEMENT_SIZES[letter] * length, "primitives", letter, length, (), is_hashed)

    def _add(self, size, kind, class_key, length, references, is_hashed):
        address = self.allocate(size)
        self.objects.append((address, kind, class_key, length, is_hashed and not self.has_short_hashes))
        self.references[address] = list(references)
        return address

    def _encode_hash(self, is_hashed):
        return b"\x12\x34" if self.has_short_hashes else b"\x12\x34\x56\x78" * is_hashed

    def _encode_size(self, size):
        return encode(max(16, -(-size // 8) * 8) // 4, 4) if self.version >= 6 else b""

    def _encode_primitives(self, gap, letter, length, is_hashed):
        code, kind = get_size_code(gap, length), PRIMITIVE_TYPES.index(letter)
        size = (self.word_size if code else 1) if is_hashed else 1 << code
        tag = [7, kind << 5 | (code > 0) << 4 | 2] if is_hashed else [0x20 | kind << 2 | code]
        return (bytes(tag) + encode(gap, size) + encode(length, size) + self._encode_hash(is_hashed)
                + self._encode_size(8 + ELEMENT_SIZES[letter] * length))

    def to_bytes(self):
        banner = b"JRE 21 Linux amd64-64 (build 21.0.7+6)"
        flags = 4 | (self.word_size == 8) | self.has_short_hashes << 1
        parts = [b"\0\x12portable heap dump", struct.pack(">IIBBH", self.version, flags, 1, 4, len(banner)), banner,
                 b"\2\2"]
        previous, cache, cache_index = 0, [None] * 4, 0
        class_records = [(address, "class", None, 0, False) for address in self.classes]
        for address, kind, class_key, length, is_hashed in self.objects + class_records:
            gap, previous = (address - previous) // 4, address
            deltas = [(target - address) // 4 for target in self.references[address]]
            gap_code, code, count = get_size_code(gap), get_size_code(*deltas), len(deltas)
            gap_bytes, hash_bytes = encode(gap, 1 << gap_code), self._encode_hash(is_hashed)
            body = b"".join(encode(delta, 1 << code) for delta in deltas)
            long_flags = gap_code << 6 | code << 4 | is_hashed << 1
            is_compact = kind == "object" and gap_code <= 1 and not is_hashed
            if kind == "primitives":
                parts.append(self._encode_primitives(gap, class_key, length, is_hashed))
            elif kind == "class":
                name, parent, size = self.classes[address]
                parts += [bytes([6, long_flags]), gap_bytes, encode(size, 4), hash_bytes,
                          encode(parent, self.word_size), encode(len(name), 2), name.encode(), encode(count, 4), body]
            elif kind == "array":
                parts += [bytes([8 if self.version > 4 else 5, long_flags]), gap_bytes,
                          encode(class_key, self.word_size), hash_bytes, encode(count, 4), body,
                          encode(length, 4) * (self.version > 4), self._encode_size(8 + 4 * length)]
            elif is_compact and count <= 3 and class_key in cache:
                tag = 0x80 | cache.index(class_key) << 5 | count << 3 | gap_code << 2 | code
                parts += [bytes([tag]), gap_bytes, hash_bytes, body]
            else:
                is_medium = is_compact and count <= 7
                tag = [0x40 | count << 3 | gap_code << 2 | code] if is_medium else [4, long_flags]
                parts += [bytes(tag), gap_bytes, encode(class_key, self.word_size), hash_bytes,
                          encode(count, 4) * (not is_medium), body]
                cache[cache_index], cache_index = class_key, (cache_index + 1) % 4
        return b"".join(parts) + b"\3"


def format_javacore(threads, *other_lines):
    """The javacore of an OutOfMemoryError . `threads` has (name, Thread address, frames)."""
    lines = ["0SECTION       TITLE subcomponent dump routine",
             '1TISIGINFO     Dump Event "systhrow" (00040000) Detail "java/lang/OutOfMemoryError" "Java heap space" '
             "received",
             "1TIDATETIME    Date: 2026/03/04 at 10:11:12:000",
             "1TIFILENAME    Javacore filename:    /app/javacore.20260304.101112.77.0003.txt",
             *other_lines,
             "0SECTION       THREADS subcomponent dump routine",
             "1XMTHDINFO     Thread Details"]
    for number, (name, address, frames) in enumerate(threads, 1):
        lines += [f'3XMTHREADINFO      "{name}" J9VMThread:0x{number << 12:016X}, omrthread_t:0x{number << 20:016X}, '
                  f"java/lang/Thread:0x{address:016X}, state:P, prio=5",
                  "3XMTHREADINFO3           Java callstack:",
                  *(f"4XESTACKTRACE                at {frame}" for frame in frames)]
    return "\n".join([*lines, "NULL           ---------------------- END OF DUMP ----------------------", ""])
