"""What ends a program, other than a failure to load."""

from symcheck.logs.kinds import ErrorKind as Kind
from symcheck.logs.phrases import Phrase

ENDING_PHRASES = (
    Phrase(
        Kind.GPU_OUT_OF_MEMORY,
        "out of memory",
        r"(?:CUDA|HIP|MPS backend)(?: error:| runtime error \(2\) :)? out of memory<rest>"
        r"|cuda runtime error \(2\) : out of memory|RESOURCE_EXHAUSTED: Out of memory<rest>",
    ),
    Phrase(
        Kind.GPU_OUT_OF_MEMORY,
        "OUT_OF_MEMORY",
        r"(?:failed call to \w++: )?CUDA_ERROR_OUT_OF_MEMORY",
    ),
    Phrase(
        Kind.GPU_OUT_OF_MEMORY,
        "OOM when allocating",
        r"OOM when allocating tensor(?![^\n]{0,200}device:CPU)<rest>",
    ),
    Phrase(Kind.NO_DISPLAY, "could not connect to display", r"[Cc]ould not connect to display"),
    Phrase(
        Kind.OTHER_FATAL,
        "Segmentation fault",
        r"Segmentation fault(?: \(core dumped\)|:\s\d++|$)",
    ),
    Phrase(
        Kind.OTHER_FATAL,
        "core dumped",
        r"(?:Aborted|Bus error|Floating point exception) \(core dumped\)",
    ),
    Phrase(Kind.OTHER_FATAL, "Killed", r"^Killed$"),
    Phrase(Kind.OTHER_FATAL, "what():", r"what\(\): <rest>"),
    Phrase(Kind.OTHER_FATAL, ".cc:]", r"(?<!\S)F(?:\d{4} \S++ \d++)? \S{1,200}\.cc:\d++\] <rest>"),
    Phrase(Kind.OTHER_FATAL, "Check failed", r"Check failed: <rest>"),
    Phrase(Kind.OTHER_FATAL, "Fatal Python error", r"Fatal Python error: <rest>"),
    Phrase(Kind.OTHER_FATAL, "error:", r"^\S{1,300}:\d++: (?:fatal )?error: <rest>"),
    *(
        Phrase(
            Kind.OTHER_FATAL,
            ending,
            rf"(?<!\S)(?=[\w.]{{1,150}}+(?<={ending})(?::|$))[\w.]++(?::<rest>)?",
        )
        for ending in ("Error", "Exception", "KeyboardInterrupt")
    ),
)
