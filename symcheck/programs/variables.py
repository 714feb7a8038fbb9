"""The environment variables as the evaluated program sees them."""

import re
from collections.abc import Mapping

from symcheck.host.files import FileTree
from symcheck.programs.values import SECRET, Value

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|KEY|PASS(WORD|WD|PHRASE)?|_PWD|_PAT|CRED(ENTIAL)?|AUTH(ORIZATION)?|COOKIE"
    r"|SIGNATURE|DSN|WEBHOOK|CONNECTION_?STRING)S?(?![A-Z])",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"://[^\s@?]{0,999}+[@?]|PRIVATE KEY|(?i:password)=")
_SWITCH = re.compile(r"\d?|true|false|yes|no|on|off", re.IGNORECASE)


def without_secrets(tree: FileTree, variables: Mapping[str, str]) -> dict[str, Value]:
    """Replace each credential by `SECRET`, so that nothing made from it can reach a report."""

    def is_secret(name: str, value: str) -> bool:
        is_suspect = _SECRET_NAME.search(name) or _SECRET_VALUE.search(value)
        return bool(is_suspect) and not _SWITCH.fullmatch(value) and not tree.exists(value)

    return {name: SECRET if is_secret(name, value) else value for name, value in variables.items()}
