"""What a build of glibc's loader does, told by the strings in it.

Distributions carry features back to old releases, so the version number is a poor guide.
"""

import enum


class Feature(enum.Enum):
    HWCAPS_FOLDERS = b"glibc-hwcaps"
    REFUSES_PIE = b"cannot dynamically load position-independent executable"
    CHECKS_ALIGNMENT_FIELD = b"ELF load command alignment not page-aligned"
    ALIGNS_BY_FIELD = b"ELF load command address/offset not properly aligned"
    CHECKS_PAGE_OFFSET = b"ELF load command address/offset not page-aligned"
    CHECKS_CPU_LEVEL = b"CPU ISA level is lower than required"
    CHECKS_RELR_VERSION = b"DT_RELR without"
    SORTS_DEPTH_FIRST = b"glibc.rtld.dynamic_sort"
    OPTIONAL_STATIC_TLS = b"glibc.rtld.optional_static_tls"
    ASSERTS_NEEDED_FILE = b"needed != NULL"
    ASSERTS_NO_FILTER = b"map->l_searchlist.r_list[0] == map"
    ASSERTS_VERSION_TABLES = b"version->filename == NULL ||"
    # A versioned look-up ends at the file that it names. The second wording is the older one.
    STOPS_AT_NAMED_FILE = b" with link time reference"
    NAMES_VERSION_WITHOUT_COMMA = b"symbol %s version %s not defined in file"
