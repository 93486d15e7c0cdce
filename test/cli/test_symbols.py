"""--jdk and --sysroot: directories and archives, for the frames of a log and for trace formats."""
import ctypes
import gzip
import re
import subprocess

import jvm_text as text
from archives import create_tar, create_zip
from harness import CommandTest
from snap_files import Snap

SOURCE = """extern const char __ehdr_start[];
const char build_id[] = BUILD;
static long *next;
#define RECORD *next++ = (const char *)__builtin_return_address(0) - __ehdr_start;
static void first(void) { RECORD }
static void second(void) { PADDING first(); RECORD }
static void third(void) { second(); RECORD }
static void fourth(void) { third(); RECORD }
void list_return_offsets(long *offsets) { next = offsets; fourth(); }
"""
EXPECTED = [("second", 6), ("third", 7), ("fourth", 8), ("list_return_offsets", 9)]
LIBRARY = "lib/default/libj9vm29.so"
DEBUG_FILE = "lib/default/libj9vm29.debuginfo"


class SymbolTest(CommandTest):
    def build_jdk(self, name, build="20200715_697", padding=""):
        """A library under the VM's name, stripped, with its debug file beside it."""
        library, debug_file = (self.scratch / name / path for path in (LIBRARY, DEBUG_FILE))
        library.parent.mkdir(parents=True)
        subprocess.run(["cc", "-g", "-shared", "-fPIC", "-Wl,--build-id", f'-DBUILD="{build}"', f"-DPADDING={padding}",
                        "-xc", "-", "-o", library], input=SOURCE.encode(), check=True)
        subprocess.run(["objcopy", "--only-keep-debug", library, debug_file], check=True)
        subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", library], check=True)
        return self.scratch / name

    def setUp(self):
        super().setUp()
        self.jdk = self.build_jdk("jdk")
        offsets = (ctypes.c_long * len(EXPECTED))()
        ctypes.CDLL(self.jdk / LIBRARY).list_return_offsets(offsets)
        self.frames = [f" (0x{0x7F0000700000 + offset:016X} [libj9vm29.so+{offset:#x}])\n" for offset in offsets]

    def analyze(self, *options, frame_count=None):
        log = re.sub(r"ffi_call_unix64.*\n", "".join(self.frames[:frame_count]), text.crash())
        (incident,) = self.query("-", *options, input=log.encode())["incidents"]
        frames = [frame for frame in incident["failure"]["native_stack"] if frame["module"] == "libj9vm29.so"]
        return ([(frame["symbol"], frame["line"]) for frame in frames if frame["symbol"]],
                [diagnostic["code"] for diagnostic in incident["diagnostics"]])

    def write(self, name, content):
        (self.scratch / name).write_bytes(content)
        return self.scratch / name

    def read_entries(self, jdk, prefix, *paths):
        return {prefix + path: (jdk / path).read_bytes() for path in paths}

    def test_frames_of_a_log_get_names_and_lines(self):
        self.assertEqual(self.analyze(), ([], []))
        self.assertEqual(self.analyze("--jdk", self.jdk), (EXPECTED, []))

    def test_another_build_is_never_used(self):
        for jdk in self.build_jdk("newer", build="20210120_1"), self.build_jdk("patched", padding="next += 1; next--;"):
            self.assertEqual(self.analyze("--jdk", jdk), ([], ["library-differs"]))
        self.assertEqual(self.analyze("--jdk", self.jdk, frame_count=1), ([], ["library-unverified"]))

    def test_jdk_and_debug_image_archives(self):
        jdk = self.write("jdk.tgz", gzip.compress(create_tar(self.read_entries(self.jdk, "jdk-21/", LIBRARY))))
        debug_image = self.write("debug.zip", create_zip(self.read_entries(self.jdk, "../../debug/", DEBUG_FILE)))
        self.assertEqual(self.analyze("--jdk", jdk, "--jdk", debug_image), (EXPECTED, []))
        self.assertEqual(self.analyze("--jdk", jdk)[0], [("list_return_offsets", None)])

    def test_container_image_with_two_jdks(self):
        other = self.build_jdk("other", build="20210120_1")
        layers = [create_tar({**self.read_entries(jdk, "opt/java/", LIBRARY, DEBUG_FILE), "bad.gz": b"\x1f\x8b\x08"})
                  for jdk in (other, self.jdk)]
        image = create_tar({"1a/layer.tar": layers[0], "blobs/sha256/2b": gzip.compress(layers[1])})
        self.assertEqual(self.analyze("--sysroot", self.write("image.tar", image)), (EXPECTED, []))
        for content, cause in (image[:len(image) // 2], "truncated"), (b"hello", "nor an archive"):
            done = self.run_program("-", "--sysroot", self.write("image.tar", content), status=2)
            self.assertIn(cause, done.stderr)

    def test_trace_formats_in_an_archive(self):
        snap = Snap()
        snap.thread(0x1000, "main").add(1_500_000, "demo.0", b"")
        path = self.write("Snap.trc", snap.to_bytes())
        formats = b'5.1\ndemo.0 0 1 1 N Trc_a "  hello"\n'
        for version, expected in ("21.0.7", "hello"), ("17.0.1", None):
            jdk = self.write("jdk.tar", create_tar({"jdk/lib/J9TraceFormat.dat": formats,
                                                    "jdk/release": f'JAVA_VERSION="{version}"\n'.encode()}))
            self.assertEqual(self.query("trace", path, "--jdk", jdk)["entries"][0]["text"], expected)
