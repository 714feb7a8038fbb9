#!/bin/sh
# Runs the tests, or with `-s NAME` another nox session. Installs nox into .venv if need be.
set -e
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || python3 -m venv .venv
[ -x .venv/bin/nox ] || .venv/bin/python -m pip install --quiet nox uv
exec .venv/bin/nox "$@"
