"""Runs the built j9triage as a user would."""
import json
import os
import pathlib
import subprocess
import tempfile
import unittest

import jsonschema

ROOT = pathlib.Path(__file__).resolve().parents[2]
# The program looks for trace formats in this JDK, which must not affect the results.
os.environ.pop("JAVA_HOME", None)
PROGRAM = pathlib.Path(os.environ.get("J9TRIAGE", ROOT / "build/j9triage"))


def validate(document, name):
    """Against docs/schemas/NAME.schema.json. The schemas allow new members; this does not, so none goes undescribed."""
    def close(node):
        return {**node, "additionalProperties": False} if "properties" in node and "type" in node else node
    directory = ROOT / "docs/schemas"
    schemas = {path.as_uri(): json.loads(path.read_text(), object_hook=close) for path in directory.iterdir()}
    uri = (directory / f"{name}.schema.json").as_uri()
    schema = schemas[uri]
    jsonschema.Draft202012Validator.check_schema(schema)
    resolver = jsonschema.RefResolver(uri, schema, store=schemas)
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(document)
    return document


class CommandTest(unittest.TestCase):
    """Gives each test a scratch folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.scratch = pathlib.Path(folder.name)

    def run_program(self, *arguments, status=0, **options):
        """Runs j9triage, demands its exit status, and returns the process with its output as text."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, timeout=300, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def query(self, *arguments, **options):
        return json.loads(self.run_program(*arguments, "--format", "json", **options).stdout)

    def make_core(self, scene, *options, name="core"):
        """A synthetic core in the scratch folder. fixtures/make_core.c has the options."""
        path = self.scratch / name
        subprocess.run([PROGRAM.with_name("make-core"), *map(str, options), scene, path], check=True)
        return path
