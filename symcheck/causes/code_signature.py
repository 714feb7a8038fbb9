"""A Mach-O file's signature is missing or broken."""

import re
from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.leads.lead import Lead
from symcheck.loading.failures import Refusal, Refused
from symcheck.logs.kinds import ErrorKind
from symcheck.remedies import confirming
from symcheck.report.types import Fix, any_of
from symcheck.wording import shell_path

CAUSE = Cause(
    "code-signature",
    "a Mach-O signature is missing, broken or not accepted",
    """\
On Apple silicon every library needs a signature, if only an ad hoc one. The linker adds that, and
any tool that edits the file afterwards has to sign it again. A page that no longer has its hash
kills the process without a message: the shell prints `Killed: 9`.

Sign the file again, as the last step. An application with the hardened runtime also refuses what
another team has signed, unless it has the entitlement `disable-library-validation`.""",
)
_FAULTS = {
    Refusal.UNSIGNED: "is not signed, which Apple silicon insists on",
    Refusal.BAD_SIGNATURE: "was changed after it was signed, so loading it kills the process",
}


def _sign_fix(quoted_path: str) -> Fix:
    command = f"codesign --force --sign - {quoted_path}"
    return Fix("sign it, after every tool that edits it", is_patch=True, commands=(command,))


def explain(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(Refused):
        if failure.reason in _FAULTS:
            fix = _sign_fix(shell_path(case.tidy(failure.path)))
            message = f"{case.naming(failure.path)} {_FAULTS[failure.reason]}"
            yield Explanation(message, Basis.SEEN, fix=fix, covers=[failure])


@CAUSE.on(ErrorKind.BAD_SIGNATURE)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    text = case.error.text
    # `Library not loaded` has the install name, and the file itself only in its list of places.
    tried = re.findall(r"'(/[^']+)' \((?:missing )?code signature", text)
    path = case.word(tried[0] if tried else case.error.path)
    message, fix = "the file's signature is missing or broken", _sign_fix(path)
    if "disallowed by system policy" in text:
        message, command = "the file is in quarantine", f"xattr -d com.apple.quarantine {path}"
        fix = any_of(Fix("if you trust it, lift that", commands=(command,)), fix)
    elif re.search("Team ID|[Ll]ibrary Validation|not a platform binary", text):
        message = "this Python loads only what its own makers have signed"
        fix = Fix(
            "use another Python, or sign this one with the entitlement "
            "`com.apple.security.cs.disable-library-validation`"
        )
    test = confirming.by_command(f"codesign -vv -d {path}", "shows no signature, or a stranger's")
    yield Explanation(message, Basis.LIKELY, notes=[test], fix=fix)
