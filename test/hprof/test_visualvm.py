"""Reads `heap export` with VisualVM's heap library. With HPROF_CORE, a real core is read too."""
import collections
import os
import subprocess
import unittest

from harness import ROOT, CommandTest

LIBRARY = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"
PRIMITIVES = dict(Z="boolean", B="byte", C="char", S="short", I="int", J="long", F="float", D="double")


def source_name(name):
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    return (PRIMITIVES.get(element, element[1:-1]) if dimensions else name).replace("/", ".") + "[]" * dimensions


class VisualVmTest(CommandTest):
    def read(self, core, *path):
        """Also demands that VisualVM counts the objects of the histogram, and has the frames of `threads`."""
        output = self.scratch / f"{os.path.basename(core)}.hprof"
        self.run_program("heap", "export", core, "--output", output)
        command = ["/usr/bin/java", "-cp", LIBRARY, ROOT / "test/hprof/Summary.java", output, *path]
        rows = [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]
        theirs, ours = collections.Counter(), collections.Counter()
        for _, name, count in (row for row in rows if row[0] == "class"):
            theirs[name] += int(count)
        for row in self.query("heap", "histogram", core)["classes"]:
            ours[source_name(row["name"])] += row["instances"]
        del theirs["java.lang.Class"], ours["java.lang.Class"]  # they are written as classes
        self.assertEqual(+theirs, ours)
        frames = [(source_name(frame["class"]), frame["method"])
                  for thread in self.query("threads", core)["threads"] for frame in thread["java_stack"]]
        self.assertCountEqual([tuple(row[1:3]) for row in rows if row[0] == "frame"], frames)
        self.assertIn(["rooted", "true"], rows)
        return rows

    def test_values_roots_and_stacks_in_both_byte_orders(self):
        for cpu in "x86-64", "s390x":
            rows = self.read(self.make_core("leak", "-c", cpu, name=cpu), "demo.Cache", "sessions", "42", "prices")
            self.assertIn(["field", "id", str((1 << 40) + 42)], rows)
            self.assertIn(["field", "kind", "-7"], rows)
            self.assertIn(["elements", "1000,1001,1002"], rows)
            self.assertIn(["frame", "demo.Shop", "main", "13"], rows)

    @unittest.skipUnless(os.environ.get("HPROF_CORE"), "HPROF_CORE names no core")
    def test_a_real_core(self):
        rows = self.read(os.environ["HPROF_CORE"], "java.lang.Integer$IntegerCache", "cache", "3")
        self.assertIn(["field", "value", "-125"], rows)
        self.assertGreaterEqual(int(rows[-1][1]), 16, "its retained size")
