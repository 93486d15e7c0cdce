"""Plugins that are built outside the source tree, with only the public headers."""
import os
import re
import shlex
import shutil
import subprocess

from crash_logs import LogTest
from harness import ROOT

HEADERS = sorted((ROOT / "plugins/include/j9triage").iterdir())
COMPATIBILITY = ROOT / "test/compatibility"
# The offsets and sizes that compiled plugins rely on. A release records its additions with UPDATE_LAYOUT=1.
LAYOUT = COMPATIBILITY / "plugin-api-2.txt"
GROWING_STRUCTS = {"j9t_incident", "j9t_context", "j9t_host", "j9t_core", "j9t_signature", "j9t_plugin",
                   "j9t_thread_stack", "j9t_java_thread", "j9t_blocking_chain", "j9t_thread_group", "j9t_thread_dump"}
EXAMPLE = (ROOT / "plugins/example/example.c").read_text()
TWO_SIGNATURES = """#include <j9triage/plugin.h>
static void examine(struct j9t_context *context)
{
    J9T_REPORT(context, J9T_OBSERVATION, J9T_CERTAIN, "%d %d", J9T_HAS_FUNCTION(context->host, report),
               J9T_HAS_FUNCTION(context->host, later_function));
}
static const struct j9t_signature signatures[] = {{.id = "first", .title = "1", .examine = examine},
                                                  {.id = "second", .title = "2", .examine = examine}};
J9T_PLUGIN(signatures);
"""


def list_layout_expressions():
    headers = "".join(path.read_text() for path in HEADERS)
    headers = re.sub(r"/\*.*?\*/|J9T_RESERVED\(\d+\);|J9T_PRINTF\(\d\)", "", headers, flags=re.S)
    for name, body in re.findall(r"^struct (\w+) \{(.*?)^\};", headers, flags=re.S | re.M):
        if name not in GROWING_STRUCTS:
            yield f"sizeof(struct {name})"
        for declaration in body.split(";"):
            for member in re.findall(r"\(\*(\w+)\)", declaration) or re.findall(r"(\w+)(?:,|$)", declaration):
                yield f"offsetof(struct {name}, {member})"
    for body in re.findall(r"^enum \w+ \{(.*?)\};", headers, flags=re.S | re.M):
        yield from re.findall(r"J9T_\w+", body)


class PluginTest(LogTest):
    def compile(self, source, *options, header_edits=()):
        shutil.copytree(ROOT / "plugins/include", self.scratch / "include", dirs_exist_ok=True)
        header = self.scratch / "include/j9triage/plugin.h"
        for pattern, replacement in header_edits:
            header.write_text(re.sub(pattern, replacement, header.read_text(), count=1, flags=re.S))
        (self.scratch / "source.c").write_text(source)
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-std=c11", "-Wall", "-Wextra", "-Werror",
                        "-Iinclude", *options, "source.c"], cwd=self.scratch, check=True)

    def build_plugin(self, source=EXAMPLE, *options, header_edits=()):
        self.compile(source, "-shared", "-fPIC", "-o", "example.so", *options, header_edits=header_edits)
        return "--plugin", self.scratch / "example.so"

    def get_findings(self, *options):
        return self.query("triage", self.make_core("stale-method-id"), *options)["incidents"][0]["findings"]

    def test_example_reads_a_core_and_loads_only_on_request(self):
        finding = self.get_findings(*self.build_plugin(EXAMPLE, "-pedantic-errors"))[-1]
        self.assertEqual((finding["id"], finding["role"]), ("example-shop-frame", "observation"))
        self.assertRegex(finding["evidence"][0], r"had [1-9] threads")
        self.assertIn("example-shop-frame",
                      self.run_program("signatures", "--plugin", "example.so", cwd=self.scratch).stdout)
        self.assertNotIn("example-shop-frame", self.run_program("triage", self.scratch, cwd=self.scratch).stdout)

    def test_each_header_is_valid_c11(self):
        for header in HEADERS:
            self.compile(f"#include <j9triage/{header.name}>\n", "-pedantic-errors", "-fsyntax-only")

    def test_sources_of_release_0_1_0_compile_and_work(self):
        for name, expected in ("example", "threads."), ("jvmti_stale_jmethodid", "in register rbx"):
            source = (COMPATIBILITY / f"0.1.0/{name}.c.in").read_text().replace('.id = "', '.id = "old-')
            findings = self.get_findings(*self.build_plugin(source))
            [finding] = [finding for finding in findings if finding["id"].startswith("old-")]
            self.assertIn(expected, " ".join(finding["evidence"]))

    def test_recorded_layout_is_unchanged(self):
        def evaluate(expressions):
            includes = "".join(f"#include <j9triage/{path.name}>\n" for path in HEADERS)
            calls = "".join(f'printf("{text} = %ld\\n", (long){text});\n' for text in expressions)
            self.compile(f"{includes}#include <stdio.h>\nint main(void) {{\n{calls}}}\n")
            return subprocess.run(self.scratch / "a.out", capture_output=True, text=True, check=True).stdout
        if os.environ.get("UPDATE_LAYOUT"):
            LAYOUT.write_text(evaluate(list_layout_expressions()))
        recorded = LAYOUT.read_text().splitlines()
        actual = evaluate(line.split(" = ")[0] for line in recorded).splitlines()
        self.assertEqual([pair for pair in zip(recorded, actual) if pair[0] != pair[1]], [],
                         "put a new member just before J9T_RESERVED, and reserve that many words fewer")

    def test_plugin_of_a_later_revision_runs_only_if_it_allows_that(self):
        edits = [(r"(define J9T_API_REVISION) \d+", r"\1 99"),
                 (r"(\nstruct j9t_signature \{.*?)\n\};", r"\1\nconst char *later_member;\n};"),
                 (r"(\nstruct j9t_host \{.*?)\n\};", r"\1\nvoid (*later_function)(void);\n};")]
        plugin = self.build_plugin(TWO_SIGNATURES, header_edits=edits)
        self.assertIn("requires revision 99", self.run_program("signatures", *plugin, status=64).stderr)
        plugin = self.build_plugin(TWO_SIGNATURES, "-DJ9T_REQUIRED_REVISION=0", header_edits=edits)
        self.assertEqual([(finding["id"], finding["summary"]) for finding in self.get_findings(*plugin)[-2:]],
                         [("first", "1 0"), ("second", "1 0")])

    def test_another_api_version_is_refused(self):
        plugin = self.build_plugin(header_edits=[(r"(define J9T_API_VERSION) \d+", r"\1 1")])
        self.assertIn("example.so: the plugin was built for version 1",
                      self.run_program("signatures", *plugin, status=64).stderr)

    def test_library_that_is_no_plugin_is_refused(self):
        self.assertIn("not a j9triage plugin",
                      self.run_program("signatures", *self.build_plugin("int x;"), status=64).stderr)
