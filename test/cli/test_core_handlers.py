"""Cores that core_pattern piped to systemd-coredump or to the Kubernetes core-dump-handler."""
import json
import os

import jvm_text as text
from archives import compress_zstd, create_zip
from harness import CommandTest, validate

CHILD_PID = 4999  # as in the synthetic cores
SYSTEMD_PATTERN = "|/lib/systemd/systemd-coredump %P %u %g %s %t 9223372036854775808 %h"
SYSTEMD_NAME = "core.java.1000.5c1f0a9e3b7d4c62a8e4f6b2d9c07a13.31337.1600000060000000.zst"


def create_log(child_pid=CHILD_PID, pattern=SYSTEMD_PATTERN, moment=text.MOMENT):
    """The dump messages alone, with no crash site to tie them to the core."""
    message = (f'JVMPORT030W /proc/sys/kernel/core_pattern setting "{pattern}" specifies that the core dump is to be '
               f"piped to an external program.  Attempting to rename either core or core.{child_pid}.\n")
    return text.dump_event("traceassert", moment=moment, between=message)


class CoreHandlerTest(CommandTest):
    def write(self, name, content):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read_core(self):
        path = self.make_core("hooked-park")
        content = path.read_bytes()
        path.unlink()
        return content

    def test_core_is_joined_to_its_log_by_the_childs_pid(self):
        self.write(f"coredump/{SYSTEMD_NAME}", compress_zstd(self.read_core()))
        for log, count in (create_log(), 1), (create_log(CHILD_PID + 1), 2), (create_log(moment="12:33:00"), 2):
            self.write("logs/console.log", log)
            self.assertEqual(len(self.query(self.scratch)["incidents"]), count)

    def test_origin_comes_from_the_attributes_or_the_name(self):
        path = self.write(SYSTEMD_NAME, compress_zstd(self.read_core()))
        origin = validate(self.query(path), "report")["incidents"][0]["vm"]["origin"]
        self.assertEqual(origin["handler"], "systemd-coredump")
        self.assertEqual((origin["pid"], origin["time_ms"]), (31337, 1600000060000))
        path = path.rename(self.scratch / "renamed")
        self.assertNotIn("origin", self.query(path)["incidents"][0]["vm"])
        try:
            for name, value in {"pid": b"777", "hostname": b"web-1"}.items():
                os.setxattr(path, f"user.coredump.{name}", value)
        except OSError:
            self.skipTest("the file system has no extended attributes")
        origin = self.query(path)["incidents"][0]["vm"]["origin"]
        self.assertEqual((origin["pid"], origin["host"]), (777, "web-1"))

    def test_advice_names_the_handler(self):
        for pattern, advice in {
            SYSTEMD_PATTERN: f"`coredumpctl dump {CHILD_PID} --output core.{CHILD_PID}`",
            "|/usr/share/apport/apport -p%p -s%s": "/var/crash", "|/usr/local/bin/save-core 2": "Retrieve this one",
        }.items():
            steps = " ".join(self.query(self.write("log", create_log(pattern=pattern)))["incidents"][0]["next_steps"])
            self.assertIn(advice, steps)
            self.assertNotIn("sysctl", steps)

    def test_kubernetes_zip_gives_the_pod_and_its_images(self):
        name = "0c65ce05-dump-1600000060-shop-7d9-x2k-java-57-11"
        metadata = {
            "dump-info": {"timestamp": "1600000060", "hostname": "shop", "real_pid": "57", "node_hostname": "node-3"},
            "pod-info": {"metadata": {"name": "shop-7d9-x2k", "namespace": "prod"}, "annotations": {"a": "CANARY"}},
            "0-image-info": {"id": "sha256:3b8a", "repoTags": ["example/shop:1.4"]},
            "1-image-info": {"id": "sha256:e7b3", "repoTags": [], "repoDigests": ["example/proxy@sha256:451e"]},
            "2-image-info": {"repoTags": ["user:CANARY@example/shop"]},
        }
        entries = {f"{name}.core": self.read_core(), f"{name}-0.log": create_log()}
        entries |= {f"{name}-{suffix}.json": json.dumps(value) for suffix, value in metadata.items()}
        path = self.write("a.zip", create_zip(entries))
        (incident,) = validate(self.query(path), "report")["incidents"]
        self.assertEqual(incident["vm"]["origin"], {
            "handler": "core-dump-handler", "host": "node-3", "pid": 57, "time_ms": 1600000060000, "namespace": "prod",
            "pod": "shop-7d9-x2k", "images": ["example/shop:1.4", "example/proxy@sha256:451e"]})
        report = self.run_program(path).stdout
        self.assertIn("prod/shop-7d9-x2k", report)
        self.assertIn("example/shop:1.4", report)
        self.assertNotIn("CANARY", report)
