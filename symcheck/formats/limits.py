"""How much a file may ask of us. Real libraries stay far below these: see docs/limits.md."""

MAX_SEGMENTS = 256
MAX_DYNAMIC_ENTRIES = MAX_VERSIONS = 4096
MAX_LIBRARY_NAME = 4096  # PATH_MAX, which also keeps a number in a name within what int() reads
MAX_DYNAMIC_TEXT = 1 << 20
MAX_RELOCATIONS = 5_000_000
MAX_HASH_WORDS = 1 << 23
MAX_IMPORTS, MAX_IMPORT_TEXT = 200_000, 32 << 20
MAX_SEARCHED = 256 << 20  # of one table or section; a sparse file can claim terabytes
MAX_EXPORTS = 1_000_000  # of a PE or Mach-O file, whose names are all read
MAX_EXPORT_TEXT = 128 << 20
MAX_LINK_TABLE = 64 << 20  # of Mach-O's binds or export trie
