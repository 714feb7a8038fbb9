"""Runs the command line, and holds its JSON to the schema that ships."""

import json
import subprocess
import sys
from importlib.resources import files

import jsonschema

SCHEMA = json.loads(files("symcheck.report").joinpath("schema.json").read_text())


def run(*arguments, python=sys.executable, **options):
    command = [sys.executable, "-m", "symcheck", *map(str, arguments)]
    if python:
        position = command.index("--") if "--" in command else len(command)
        command[position:position] = ["--python", str(python)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    assert "could not be made:" not in done.stderr
    return done


def run_json(*arguments, **options):
    report = json.loads(run(*arguments, "--format", "json", **options).stdout)
    jsonschema.validate(report, SCHEMA)
    return report
