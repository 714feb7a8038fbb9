"""The rules that explain a failure. The first that yields wins, so exact evidence comes first."""

from collections.abc import Callable, Iterable

from symcheck.causes import (
    code_signature,
    compile_flags,
    corrupt_file,
    cpu_level,
    cudnn_version,
    cxx11_abi,
    dependency_version,
    executable_stack,
    extern_c,
    framework_version,
    glibc_version,
    libc_mismatch,
    library_not_found,
    library_shadowed,
    library_unreachable,
    libstdcxx_version,
    load_forbidden,
    missing_definition,
    missing_link,
    module_not_found,
    module_shadowed,
    msvc_runtime,
    not_a_link_error,
    not_exported,
    os_version,
    package_conflict,
    python_abi,
    signature_mismatch,
    stale_object,
    static_tls,
    unicode_width,
    unresolved_symbol,
    wrong_architecture,
)
from symcheck.causes.cause import Explanation
from symcheck.context.file_case import Case
from symcheck.context.session import Session
from symcheck.evidence.libraries.shared_data import SharedData
from symcheck.logs.model import LoggedError
from symcheck.programs.steps import FindModule
from symcheck.targets.target import Target

FAILED_LOAD: list[Callable[[Case], Iterable[Explanation]]] = [
    # The file is a plugin of another program than Python.
    unresolved_symbol.explain_plugin,
    # The wrong C library can show as any other kind of failure.
    libc_mismatch.explain,
    # The loader names its objection. A damaged file is what remains of those.
    wrong_architecture.explain,
    os_version.explain_format,
    code_signature.explain,
    msvc_runtime.explain,
    load_forbidden.explain_mount,
    load_forbidden.explain_unreadable,
    cpu_level.explain,
    executable_stack.explain,
    static_tls.explain,
    corrupt_file.explain,
    # A missing library is elsewhere on the machine, or is another build's.
    framework_version.explain_libraries,
    python_abi.explain_library,
    library_unreachable.explain,
    library_unreachable.explain_install_name,
    library_unreachable.explain_search_flags,
    library_unreachable.explain_path,
    library_unreachable.explain_opened,
    # What is missing is needed only by a copy that the loader's variable has put in the way.
    library_shadowed.explain_its_needs,
    # A missing library is nowhere to be found.
    load_forbidden.explain_closed_folder,
    cudnn_version.explain_absence,
    library_not_found.explain_other_version,
    library_not_found.explain,
    # The system or its C or C++ runtime is too old.
    os_version.explain_symbols,
    glibc_version.explain,
    libstdcxx_version.explain,
    # The loader's variables have put another copy in the way.
    library_shadowed.explain_variables,
    library_shadowed.explain_alias,
    # The symbol is Python's: its name shows the kind of build, or else the version.
    python_abi.explain_unstable,
    unicode_width.explain,
    python_abi.explain_symbols,
    # The symbol is a framework's or the toolchain's, which takes no search.
    framework_version.explain_symbols,
    missing_link.explain_known_providers,
    missing_link.explain_on_stand_in,
    cxx11_abi.explain,
    # A library that is loaded should have had the symbol.
    package_conflict.explain,
    library_shadowed.explain_copies,
    cudnn_version.explain_symbols,
    stale_object.explain,
    not_exported.explain,
    not_exported.explain_function,
    extern_c.explain,
    extern_c.explain_function,
    # Some other library on the machine has it.
    library_unreachable.explain_global_symbols,
    missing_link.explain_other_providers,
    cxx11_abi.explain_dropped,
    not_exported.explain_dropped,
    extern_c.explain_dropped,
    # An archive or an object of the project has it, perhaps in the other string ABI.
    stale_object.explain_archives,
    missing_link.explain_archives,
    missing_definition.explain_objects,
    # A source defines it, or a library has a symbol that is much like it.
    stale_object.explain_outdated,
    dependency_version.explain_skew,
    signature_mismatch.explain,
    missing_definition.explain,
    # A loaded library has related symbols.
    dependency_version.explain,
    dependency_version.explain_function,
    # Only its name is left to go by.
    missing_link.explain_absent_providers,
    missing_definition.explain_by_shape,
    unresolved_symbol.explain,
]

MISSING_MODULE: list[Callable[[Target, FindModule], Iterable[Explanation]]] = [
    load_forbidden.explain_module,
    module_shadowed.explain,
    wrong_architecture.explain_unseen,
    python_abi.explain_unseen,
    package_conflict.explain_missing,
    dependency_version.explain_missing,
    module_not_found.explain,
]

# Given a library that the file will open by name. All that these and the next yield is kept.
MISSING_AT_RUN_TIME: list[Callable[[Case, str], Iterable[Explanation]]] = [
    cudnn_version.inspect_opened,
    library_unreachable.inspect_opened,
    library_not_found.inspect_opened,
]

# Given a check that the module makes of a partner's version.
SHARING_DATA: list[Callable[[Case, SharedData], Iterable[Explanation]]] = [
    dependency_version.inspect_shared_data,
]

# Given the output of a compiler call that has failed on this machine.
FAILED_COMPILE: list[Callable[[Session, str, LoggedError], Iterable[Explanation]]] = [
    compile_flags.explain_error,
    not_a_link_error.explain_failed_call,
]
