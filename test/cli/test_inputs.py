"""Directories, archives, bad input, limits and interruptions."""
import base64
import bz2
import gzip
import lzma
import os
import random
import resource
import shutil
import signal
import struct
import subprocess
import zipfile

import jvm_text as text
from archives import compress_zstd, create_tar, create_zip
from harness import PROGRAM, CommandTest

NOBODY = 65534


def create_apport_report(core):
    """As problem_report.py writes it: each line of the value is encoded by itself."""
    fields = b"ProblemType: Crash\nExecutablePath: /usr/bin/java\nProcMaps:\n 00400000-00401000 r-xp\nSignal: 11\n"
    if core is None:
        return fields
    data = gzip.compress(core, 1)
    blocks = [data[:10]] + [data[start:start + 5000] for start in range(10, len(data), 5000)]
    return fields + b"CoreDump: base64\n" + b"".join(b" " + base64.b64encode(b) + b"\n" for b in blocks) + b"Tags: x\n"


class InputTest(CommandTest):
    def write(self, name, content):
        path = self.scratch / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def create_7z(self, path):
        archive = self.scratch / "temporary.7z"
        subprocess.run(["7zz", "a", "-mx=1", archive, path], check=True, capture_output=True)
        content = archive.read_bytes()
        archive.unlink()
        return content

    def assert_refused(self, path, cause):
        self.assertIn(cause, self.run_program(path, status=2).stderr)

    def test_every_container_gives_the_same_verdict(self):
        path = self.make_core("bad-receiver")
        core, expected = path.read_bytes(), self.query(path)["incidents"][0]["findings"]
        for name, encoded in {
            "gzip": gzip.compress(core, 1), "xz": lzma.compress(core, preset=0), "bzip2": bz2.compress(core),
            "long window": compress_zstd(core, "--long=31"),
            "frames": compress_zstd(core[:5000]) + compress_zstd(core[5000:]),
            "gzip members": gzip.compress(core[:5000]) + gzip.compress(core[5000:], 1) + bytes(100),
            "7z": self.create_7z(path), "Apport": create_apport_report(core), "zip": create_zip({"core": core}),
            "concatenated tars": create_tar({"notes": b"hello"}) + create_tar({"core": core}),
            "nested": create_zip({"a/b.tar.gz": gzip.compress(create_tar({"../../x": compress_zstd(core)}))}),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.query(self.write("encoded", encoded))["incidents"][0]["findings"], expected)
                self.assertEqual(self.query("-", input=encoded)["incidents"][0]["findings"], expected)
                self.assertTrue(self.query("threads", self.scratch / "encoded")["threads"])
        self.assertCountEqual(os.listdir(self.scratch), ["core", "encoded"])

    def test_truncated_stream_is_a_truncated_core(self):
        core = self.make_core("healthy").read_bytes()
        path = self.write("cut", compress_zstd(core[:-4096]) + compress_zstd(core[-4096:])[:12])
        (incident,) = self.query(path)["incidents"]
        self.assertLessEqual({"core-cut-off", "unpacking-failed"}, {d["code"] for d in incident["diagnostics"]})
        self.assertIn("ulimit -c", " ".join(incident["next_steps"]))

    def test_no_truncated_or_corrupt_archive_passes_the_gate(self):
        log = self.write("log", "INFO started\n" * 300 + text.crash())
        entries = {"first.log": b"hello\n", "console.log": log.read_bytes()}
        tar = create_tar(entries)
        archives = {
            "a.tar": tar, "a.tgz": gzip.compress(tar), "a.tar.zst": compress_zstd(tar), "a.zip": create_zip(entries),
            "a.7z": self.create_7z(log), "a.gz": gzip.compress(log.read_bytes()), "a.bz2": bz2.compress(tar),
            "a.xz": lzma.compress(log.read_bytes()),
        }
        log.unlink()
        generator = random.Random(1)
        for name, content in archives.items():
            variants = [content[:size] for size in (0, 1, 100, 1024, *generator.sample(range(len(content)), 8))]
            for index in generator.sample(range(len(content)), 0 if name == "a.tar" else 8):  # tar has no checksum
                variants.append(content[:index] + bytes([content[index] ^ 4]) + content[index + 1:])
            for index, variant in enumerate(variants):
                self.write(name, variant)
                done = subprocess.run([PROGRAM, self.scratch, "--fail-on=crash"], capture_output=True)
                self.assertIn(done.returncode, (1, 2), f"{name}, variant {index}")
            (self.scratch / name).unlink()

    def test_gzip_checksum_is_verified(self):
        content = gzip.compress(b"INFO started\n", compresslevel=0).replace(b"started", b"stopped")
        self.write("console.log.gz", content)
        self.assert_refused(self.scratch, "the gzip data is corrupt")

    def test_sparse_tar_entry_keeps_its_holes(self):
        core = self.make_core("bad-receiver")
        os.truncate(core, core.stat().st_size + (1 << 20))
        subprocess.run(["fallocate", "--dig-holes", core], check=True)
        subprocess.run(["tar", "-cSf", "a.tar", "core"], cwd=self.scratch, check=True)
        expected, actual = (self.query(path)["incidents"][0] for path in (core, self.scratch / "a.tar"))
        self.assertEqual((actual["findings"], actual["diagnostics"]), (expected["findings"], expected["diagnostics"]))

    def test_zip_whose_sizes_are_right_only_in_its_index(self):
        """java.util.zip writes 8-byte sizes after an entry of 4 GiB, with no Zip64 field in the header before it."""
        class Pipe:
            content = b""

            def write(self, data):
                self.content += data
                return len(data)

            def flush(self):
                pass

        pipe = Pipe()
        with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
            with archive.open("core", "w", force_zip64=True) as entry:
                entry.write(self.make_core("bad-receiver").read_bytes())
        self.assertIn(b"core\1\0\x10\0", pipe.content)
        content = pipe.content.replace(b"core\1\0\x10\0", b"core\xfe\xca\x10\0", 1)
        for report in self.query(self.write("a.zip", content)), self.query("-", input=content):
            self.assertNotIn("unpacking-failed", str(report))
            self.assertEqual(report["incidents"][0]["failure"]["signal"], "SIGSEGV")

    def test_cores_of_an_archive_are_decompressed_one_at_a_time(self):
        core = self.make_core("bad-receiver").read_bytes()
        padded = compress_zstd(core) + compress_zstd(bytes(32 << 20)) * 8
        entries = {f"{index}/core": padded for index in range(8)}
        archive = self.write("a.tgz", gzip.compress(create_tar({**entries, "0/notes": b"hello"})))
        limit = resource.RLIM_INFINITY if b"__asan_init" in PROGRAM.read_bytes() else 1 << 30
        report = self.query(archive, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)))
        paths = [source["path"] for incident in report["incidents"] for source in incident["sources"]]
        self.assertCountEqual(paths, [f"{archive}!{name}" for name in entries])

    def test_a_command_reads_one_entry_of_an_archive(self):
        cores = {scene: self.make_core(scene, name=scene) for scene in ("healthy", "bad-receiver")}
        archive = self.write("a.zip", create_zip({scene: path.read_bytes() for scene, path in cores.items()}))
        self.assertIn(f"'{archive}!healthy'", self.run_program("trace", archive, status=2).stderr)
        self.assert_refused(f"{archive}!absent", "no such entry")
        report = self.query(cores["healthy"], f"{archive}!bad-receiver")
        self.assertIn("SIGSEGV", [incident["failure"]["signal"] for incident in report["incidents"]])
        for scene, path in cores.items():
            self.assertEqual(self.query("trace", f"{archive}!{scene}"), self.query("trace", path))
            (incident,) = self.query(f"{archive}!{scene}")["incidents"]
            self.assertEqual([source["path"] for source in incident["sources"]], [f"{archive}!{scene}"])

    def test_apport_report_without_a_core_is_skipped(self):
        self.write("_usr_bin_python3.0.crash", create_apport_report(None))
        self.assertEqual(self.query(self.scratch)["incidents"], [])
        self.write("_usr_bin_java.0.crash", create_apport_report(None) + b"CoreDump: base64\n")
        self.assert_refused(self.scratch, "CoreDump field")

    def test_only_a_java_archive_is_skipped(self):
        entries = {"META-INF/MANIFEST.MF": "", "console.log": text.crash()}
        for name, extra in ("dumps.zip", {}), ("dumps.jar", {}), ("workspace.zip", {"App.class": ""}):
            path = self.write(name, create_zip({**entries, **extra}))
            self.assertEqual(len(self.query(self.scratch)["incidents"]), 1, name)
            path.unlink()

    def test_unreadable_file_or_directory_is_an_error(self):
        program = shutil.copy(PROGRAM, self.scratch)
        self.scratch.chmod(0o755)
        for name, create, status in ("directory", os.mkdir, 2), ("file", os.mknod, 2), ("lost+found", os.mkdir, 0):
            parent = self.scratch / f"with-{name}"
            parent.mkdir()
            create(parent / name, 0)
            done = self.run_program(parent, status=status, executable=program, user=os.getuid() or NOBODY)
            self.assertEqual(f"{name}: Permission denied" in done.stderr, status == 2)

    def test_link_to_a_directory_must_be_among_the_inputs(self):
        for name in "inputs", "dumps":
            (self.scratch / name).mkdir()
        self.write("dumps/log", text.crash())
        link = self.scratch / "inputs/link"
        link.symlink_to("../dumps")
        self.assert_refused(link.parent, "symbolic link")
        for paths in [link.parent, link], [self.scratch]:
            self.assertEqual(len(self.query(*paths)["incidents"]), 1)

    def test_file_that_is_named_twice_is_read_once(self):
        log = self.write("log", text.assertion())
        for paths in [self.scratch, log], [log, self.scratch], [log, f"{self.scratch}/./log"]:
            (incident,) = self.query(*paths)["incidents"]
            self.assertEqual(len(incident["sources"]), 1)

    def test_unread_evidence_of_a_crash_is_an_error(self):
        for name, content in {
            "dumps.rar": b"Rar!\x1a\x07\0", "trace": b"\xe4\xe3\xe3\xc8", "jitdump": b"<jitDump>\n",
            "core.20270102.134640.5518.0001.dmp": b"<html>404</html>", "Snap.1.trc": b"oid sha256:0",
            "hs_err_pid1.log": b"# A fatal error has been detected by the Java Runtime Environment:",
        }.items():
            path = self.write(name, content)
            self.assert_refused(self.scratch, name)
            path.unlink()
        self.write("jitdump", "<jitDump>\n")
        self.write("log", text.crash())
        self.run_program(self.scratch)

    def test_unrelated_files_are_skipped(self):
        self.write("notes.txt", "hello")
        self.write("empty.log", "")
        self.write("app.jar", create_zip({"sample.log": text.crash(), "demo/App.class": ""}))
        self.write("J9TraceFormat.dat", '5.1\nj9vm.0 0 1 1 N Trc_VM_a "a"\n' + text.assertion())
        self.write("src.zip", create_zip({"Parser.java": text.crash()}))
        os.mkfifo(self.scratch / "pipe")
        (self.scratch / "device").symlink_to("/dev/zero")
        (self.scratch / "loop").symlink_to(".")
        (self.scratch / "knot").symlink_to("knot")
        log = (text.assertion() + "java.lang.OutOfMemoryError: Java heap space\n").encode()
        forms = "text", "json", "markdown", "junit", "sarif", "html"
        self.run_program("-", *(f"--output={form}={self.scratch}/{form}" for form in forms), input=log)
        self.assertEqual(self.query(self.scratch)["incidents"], [])

    def test_empty_dump_in_a_directory_is_an_error(self):
        self.write("log", text.crash())
        self.write("core.123", "")
        done = self.run_program(self.scratch, status=2)
        self.assertIn("core.123: cannot analyze an empty file", done.stderr)
        self.assertIn("SIGSEGV", done.stdout)

    def test_other_files_are_named(self):
        for content, cause in {
            b"": "empty", b"hello\n": "no OpenJ9 crash", b"\0\1\2" * 100: "binary data",
            b"MDMP" + bytes(60): "Windows minidump", b"\xcf\xfa\xed\xfe" + struct.pack("<3I", 7, 3, 4): "macOS core",
            bytes(4) + b"\x0f\xee\xdd\xb2": "AIX core", b"\xc4\xd9\xf2\x40": "z/OS dump",
            b"\x7fELF\1\1" + bytes(10) + b"\4\0": "32-bit core",
            b"#\n# A fatal error has been detected by the Java Runtime Environment:\n": "HotSpot",
        }.items():
            self.assert_refused(self.write("file", content), cause)
        self.assert_refused(PROGRAM, "ELF program")
        self.assert_refused("/dev/null", "device")
        self.assert_refused(self.scratch / "absent", "No such file")

    def test_limits(self):
        nested = text.crash().encode()
        for _ in range(9):
            nested = create_tar({"x": nested})
        self.assert_refused(self.write("deep", nested), "limit of 8")
        self.assert_refused(self.write("huge", b"\x28\xb5\x2f\xfd\xc0\x00" + struct.pack("<Q", 1 << 41)), "1 TiB")

    def test_no_space_to_decompress(self):
        path = self.write("encoded", compress_zstd(self.make_core("healthy").read_bytes()))
        done = self.run_program(path, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)))
        self.assertIn("cannot decompress", done.stderr)

    def test_an_interrupt_leaves_nothing(self):
        with subprocess.Popen([PROGRAM, "-", f"--output=json={self.scratch}/out"], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            process.stdin.write(b"line\n" * 100000)
            process.send_signal(signal.SIGTERM)
            self.assertIn(b"interrupted", process.stderr.read())
            self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual(os.listdir(self.scratch), [])

    def test_a_core_that_shrinks_while_it_is_mapped(self):
        pipe = self.scratch / "pipe"
        os.mkfifo(pipe)
        for options in [], ["--timeout", "0", "--jobs", "1"]:
            core = self.make_core("healthy")
            with core.open() as source, subprocess.Popen([PROGRAM, "-", pipe, *options], stdin=source,
                                                         stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
                with pipe.open("w") as log:  # opens only once the core is mapped
                    os.truncate(core, 0)
                    log.write(text.crash())
                self.assertIn(b"shrank", process.stderr.read())
                self.assertEqual(process.wait(), 2)
