#!/bin/sh
# Installs symcheck into .venv, builds the miniature samples, and diagnoses a broken one.
set -e
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || python3 -m venv .venv
[ -x .venv/bin/symcheck ] || .venv/bin/python -m pip install --quiet --editable .
.venv/bin/python samples/build.py miniature
# Status 1 is the expected one: the sample is broken.
.venv/bin/symcheck build/miniature/both/op.so --python .venv || [ $? = 1 ]
