"""The rules that hold every wheel to its tags and metadata."""

from collections.abc import Callable, Iterable, Sequence

from symcheck.causes import (
    corrupt_file,
    cpu_level,
    library_unreachable,
    load_forbidden,
    loose_requirement,
    module_not_found,
    os_version,
    page_size,
    undeclared_dependency,
    wheel_tag,
)
from symcheck.causes.cause import Explanation
from symcheck.context.wheel_case import WheelCase
from symcheck.report.types import Result

# Each is given the results of the members, and whether all of those load.
EVERY_WHEEL: list[Callable[[WheelCase, Sequence[Result], bool], Iterable[Explanation]]] = [
    corrupt_file.audit,
    module_not_found.audit,
    module_not_found.audit_data,
    module_not_found.audit_empty,
    module_not_found.audit_endings,
    module_not_found.audit_plugins,
    module_not_found.audit_unloaded,
    module_not_found.audit_without_binaries,
    library_unreachable.audit_programs,
    load_forbidden.audit_programs,
    os_version.audit,
    page_size.audit,
    cpu_level.audit,
    undeclared_dependency.audit_imports,
    undeclared_dependency.note_search_paths,
    wheel_tag.audit,
    wheel_tag.audit_sources,
    wheel_tag.note_skipped,
    loose_requirement.audit,
    loose_requirement.audit_numpy,
]
