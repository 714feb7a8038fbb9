"""The compiled modules that CPython leaves out if it is built without a library's headers."""

# With the Debian package of those headers.
OPTIONAL_MODULES = {
    "_bz2": "libbz2-dev",
    "_ctypes": "libffi-dev",
    "_curses": "libncurses-dev",
    "_lzma": "liblzma-dev",
    "_sqlite3": "libsqlite3-dev",
    "_ssl": "libssl-dev",
    "_tkinter": "tk-dev",
}
