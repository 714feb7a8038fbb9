"""The causes, for `symcheck causes` and for the manual's page, from the cause modules' own text."""

from symcheck.diagnosis import registry
from symcheck.output.text import Line


def cause_list() -> list[Line]:
    width = max(map(len, registry.CAUSES)) + 2
    causes = map(registry.cause, sorted(registry.CAUSES))
    return [[(cause.code.ljust(width), "strong"), (cause.summary, "")] for cause in causes]


def cause_page(code: str) -> list[Line]:
    cause = registry.cause(code)
    body = [[(line, "")] for line in cause.page.split("\n")]
    return [[(cause.code, "strong"), (f": {cause.summary}", "")], [], *body]


def markdown() -> str:
    causes = [registry.cause(code) for code in sorted(registry.CAUSES)]
    return "\n".join(
        [
            "<!-- Made from symcheck/causes/ by `nox -s docs`. Edit the text there. -->",
            "# Causes\n",
            "Every finding has one of these codes. `symcheck causes CODE` prints the same text.\n",
            "| Code | The fault |\n|---|---|",
            *(f"| [`{cause.code}`](#{cause.code}) | {cause.summary} |" for cause in causes),
            *(f"\n## {cause.code}\n\n{cause.page}" for cause in causes),
            "",
        ]
    )
