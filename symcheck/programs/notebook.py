"""The code in a Jupyter notebook."""

import json
import re

from symcheck.errors import InputError
from symcheck.programs.syntax import parse

# The cell magics whose body IPython runs as Python, in the notebook's own process.
_RUNS_BODY = ("time", "timeit", "capture", "prun")
_MAGIC = re.compile(
    r"^([ \t]*+)(?:([\w, ]++)=[ \t]*+)?(?:!(?!=)|%(?=[a-zA-Z]))((?>.*\\\n)*+.*)$", re.MULTILINE
)
_HELP = re.compile(r"^[ \t]*+(?:\?.*|[\w.]++\?\??)$", re.MULTILINE)
_MAKES_FILES = (
    r"\b(?:pip3?|conda|mamba|uv|apt(?:-get)?|make|cmake|setup\.py|g(?:cc|\+\+)|nvcc|git)\b"
)


def code_cells(path: str, content: bytes) -> dict[int, str]:
    """Return each code cell as plain Python, by its number among all cells, from 1."""
    try:
        notebook = json.loads(content)
        sheets = notebook.get("worksheets") or [notebook]  # before format 4
        cells = [cell for sheet in sheets for cell in sheet["cells"]]
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        sources = {
            number: "".join(cell.get("source", cell.get("input", "")))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        }
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a notebook: its JSON is malformed: {error}") from None
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{path}: not a notebook: it has no well-formed list of cells") from None
    if not str(language).lower().startswith("python"):
        raise InputError(f"{path}: the notebook is in {language}, not in Python")
    return {number: _as_python(source) for number, source in sources.items()}


def _as_python(source: str) -> str:
    source = source.replace("\r\n", "\n")
    if magic := re.match(r"\s*%%(\w+).*", source):
        if magic[1] not in _RUNS_BODY:
            makes_files = magic[1] in ("writefile", "file") or re.search(_MAKES_FILES, source)
            return _python_for_magic("make" if makes_files else "")
        source = "\n" * magic[0].count("\n") + source[magic.end() :]
    indent = re.match(r"(?:[ \t]*\n)*([ \t]*)", source)  # IPython takes the first line's away
    source = re.sub(f"(?m)^{indent[1] if indent else ''}", "", source)
    if parse(source).error is None:  # a line that starts with `%` only goes on an expression
        return source
    return _MAGIC.sub(_without_magic, _HELP.sub("", source))


def _without_magic(found: re.Match[str]) -> str:
    indent, assigned, command = found.groups()
    statement = f"{assigned} = unknown" if assigned else _python_for_magic(command)
    return indent + statement + "\n" * command.count("\n")


def _python_for_magic(command: str) -> str:
    """Return Python code that has the same effect on later imports as a magic or shell line."""
    word, _, rest = command.strip().partition(" ")
    if word == "time" and not parse(rest.strip()).error:
        return rest.strip()
    if word == "run":
        script = next((one for one in rest.split() if not one.startswith("-")), "")
        return f"__import__('runpy').run_path({script!r}, run_name='__main__')"
    if word == "cd" and "$" not in rest and "{" not in rest:
        return f"__import__('os').chdir({rest.strip().strip(chr(34) + chr(39))!r})"
    return "__import__('os').system(unknown)" if re.search(_MAKES_FILES, command) else "pass"
