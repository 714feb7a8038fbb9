"""Removes credentials from the URLs in metadata and logs."""

import re

REDACTED = "REDACTED"

_URL = re.compile(r"(?<!file)://(?>(?![',][\w+]{1,20}://)[^\s\"<>`])++")
_SECRETS = re.compile(
    # The user and password. A password may hold a stray `/`, which a port number does not explain.
    r"(?<=^://)(?!git@)(?:[^/:]++:(?!\d++/).+|[^/?#]+)(?=@)"
    # conda's channel tokens, and the entitlement tokens of Cloudsmith and Gemfury.
    r"|(?<=/t/)[^/?#]++(?=/)"
    r"|(?:(?<=dl\.cloudsmith\.io/)|(?<=\.fury\.io/))(?!public/|basic/)[^/?#]++(?=/[^/])"
    r"|(?<=packagecloud\.io/priv/)[^/?#]++|(?:(?<=[#&]token=)|(?<=[#&]access_token=))[^&]++"
    # Every value in a query, because each service has its own names for tokens and signatures.
    r"|\?[^#]++"
)
_QUERY_VALUE = re.compile(r"([?&](?>[\w.%-]++=)?+)[^&]*[^&')\],;.:]")
# direct_url.json may name variables instead of credentials, and the installer expands them.
_VARIABLES = re.compile(r"\$\{[\w-]+\}(:\$\{[\w-]+\})?")


def redact(text: str) -> str:
    """Return the text with `REDACTED` in place of each credential in its URLs."""
    return _URL.sub(lambda url: _SECRETS.sub(_replacement, url[0]), text)


def _replacement(secret: re.Match[str]) -> str:
    if secret[0].startswith("?"):
        return _QUERY_VALUE.sub(rf"\1{REDACTED}", secret[0])
    return secret[0] if _VARIABLES.fullmatch(secret[0]) else REDACTED


def file_name_in(url: str) -> str:
    """Return the last part of a URL's path."""
    from urllib.parse import unquote

    return unquote(re.split("[?#]", url)[0].rpartition("/")[2]).rpartition("/")[2]
