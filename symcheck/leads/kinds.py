"""Where the leads for each kind of message come from."""

from collections.abc import Callable

from symcheck.context.log_case import LogCase
from symcheck.leads import libraries, messages, modules, windows
from symcheck.leads.lead import Lead
from symcheck.leads.symbols import symbol_leads
from symcheck.logs.kinds import ErrorKind

_LEADS: dict[ErrorKind, Callable[[LogCase], list[Lead]]] = {
    ErrorKind.UNDEFINED_SYMBOL: symbol_leads,
    ErrorKind.SYMBOL_LOOKUP_FAILED: symbol_leads,
    ErrorKind.UNDEFINED_REFERENCE: symbol_leads,
    ErrorKind.LINK_LIBRARY_NOT_FOUND: libraries.unlinkable_library_leads,
    ErrorKind.LIBRARY_NOT_FOUND: libraries.missing_library_leads,
    ErrorKind.DLOPEN_FAILED: libraries.missing_library_leads,
    ErrorKind.VERSION_NOT_FOUND: libraries.missing_version_leads,
    ErrorKind.WRONG_ARCHITECTURE: messages.architecture_leads,
    ErrorKind.DAMAGED_FILE: messages.damage_leads,
    ErrorKind.WINDOWS_MODULE_NOT_FOUND: windows.module_leads,
    ErrorKind.WINDOWS_PROCEDURE_NOT_FOUND: windows.procedure_leads,
    ErrorKind.WINDOWS_START_FAILED: windows.start_leads,
    ErrorKind.WINDOWS_LOAD_FAILED: windows.failure_leads,
    ErrorKind.MISSING_INIT_FUNCTION: messages.init_function_leads,
    ErrorKind.NO_KERNEL_IMAGE: messages.kernel_image_leads,
    ErrorKind.CUDNN_VERSION_MISMATCH: messages.cudnn_check_leads,
    ErrorKind.BUILD_MISMATCH: messages.build_check_leads,
    ErrorKind.MISSING_OPERATOR: messages.operator_leads,
    ErrorKind.HIDDEN_LOAD_FAILURE: messages.hidden_failure_leads,
    ErrorKind.LIBRARY_NOT_LOCATED: libraries.unlocated_library_leads,
    ErrorKind.PAGE_SIZE: messages.page_size_leads,
    ErrorKind.EXTENSION_NOT_FOUND: modules.missing_module_leads,
    ErrorKind.QT_PLUGIN: modules.qt_plugin_leads,
}


def leads_for(case: LogCase) -> list[Lead]:
    """Return the leads for a logged error, starting with the message's own kind."""
    further = _LEADS.get(case.error.kind)
    return [Lead(case.error.kind), *(further(case) if further else ())]
