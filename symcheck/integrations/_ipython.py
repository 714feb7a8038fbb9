"""`%load_ext symcheck`: explains a failed import or load under its traceback."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from symcheck.api import explain
from symcheck.errors import InputError
from symcheck.wording import printable


def load_ipython_extension(shell: Any) -> None:
    shell.events.register("post_run_cell", _hook(shell))


def unload_ipython_extension(shell: Any) -> None:
    shell.events.unregister("post_run_cell", _hook(shell))


@cache
def _hook(shell: Any) -> Callable[[Any], None]:
    return lambda result: _explain_cell(shell, result)


def _explain_cell(shell: Any, result: Any) -> None:
    error = getattr(result, "error_in_exec", None)
    if not isinstance(error, Exception):
        return
    try:
        # Most failed cells have nothing to do with loading, and their text shows that at once.
        if not isinstance(error, ImportError) and explain(error, text_only=True).ok:
            return
        report = explain(error)
    except InputError as complaint:
        print(f"symcheck: {printable(str(complaint))}", file=sys.stderr)
        return
    if not report.ok:
        shell.display_pub.publish({"text/html": report._repr_html_(), "text/plain": str(report)})
