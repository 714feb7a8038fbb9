"""Files with graphs worth drawing."""

from tests.toolchain import Workshop

# Each tries to get out of one format.
HOSTILE_NAMES = (
    "<img src=x onerror=document.title='run'>",
    "</script><script>document.title='run'</script><!--",
    'a"];injected[label="\\N&lt;\\',
    "\x1b[2J\x1b]0;title\x07\u202e",
    "a\n::error::injected\r%0A##[error]injected",
    "::warning::injected",
    "{0} [link](1) $data \udcff",
)
HOSTILE_FILE = "hostile %0A,:<b>\n.so"


def build_scene(folder):
    """good.so -> libmid -> libleaf, which a package owns. bad.so has one fault of each kind."""
    shop = Workshop(folder)
    venv = shop.environment()
    search = f"{folder}/lib:{venv.site}/leaf"
    link = (
        "-Llib",
        f"-L{venv.site}/leaf",
        f"-Wl,--no-as-needed,--enable-new-dtags,-rpath,{search}",
    )

    leaf = shop.library(f"{venv.site}/leaf/libleaf.so", "int leaf_get(void) { return 1; }")
    venv.register("leaf", "2.0", [leaf])
    shop.library("lib/libmid.so", "int mid_get(void) { return leaf_get(); }", *link, "-lleaf")
    shop.library("good.so", "int f(void) { return mid_get() + getpid(); }", *link, "-lmid")

    gone, junk = shop.library("lib/libgone.so"), shop.library("lib/libjunk.so")
    shop.library("bad.so", "", *link, "-lmid", "-lgone", "-ljunk")
    gone.unlink()
    junk.write_text("not a library" * 10)
    shop.library("lacking.so", "int f(void) { return mid_get() + mid_put(); }", *link, "-lmid")

    shop.write(f"{venv.site}/host/__init__.py", "from . import core")
    shop.library(f"{venv.site}/host/core.so", "", *link, "-lleaf")


def build_hostile(folder):
    """Hostile names for a file, for libraries that it cannot find, and for symbols."""
    shop = Workshop(folder)
    marks = [f"m{number}".ljust(80, "x") for number in range(len(HOSTILE_NAMES))]
    calls = "".join(f"{mark}(); " for mark in marks)
    symbols = shop.library("hostile-symbols.so", f"void f(void) {{ {calls}}}")
    needed = [shop.library(f"{mark}.so", "", f"-Wl,-soname,{mark}") for mark in marks]
    libraries = shop.library("hostile-libraries.so", "", "-Wl,--no-as-needed", *needed)
    for path in (symbols, libraries):
        content = path.read_bytes()
        for mark, name in zip(marks, HOSTILE_NAMES, strict=True):
            encoded = name.encode("utf-8", "surrogateescape")
            content = content.replace(mark.encode(), encoded.ljust(len(mark), b"\0"))
        path.write_bytes(content)
    shop.write(HOSTILE_FILE, symbols.read_bytes())
