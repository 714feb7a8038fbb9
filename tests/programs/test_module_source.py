import pytest

from symcheck.programs.source import read_steps
from symcheck.programs.steps import ImportModule, OpenNamed, SetFlags


@pytest.mark.parametrize(
    ("source", "steps"),
    [
        ("import a.b as c, d", [ImportModule("a.b", (), True), ImportModule("d", (), True)]),
        ("from . import (\n  a,  # first\n  b as c,\n)", [ImportModule(".", ("a", "b"), True)]),
        ("try:\n    import a\nexcept ImportError:\n    pass", [ImportModule("a", (), False)]),
        ("def f():\n    import a\nimport b", [ImportModule("b", (), True)]),
        ("if TYPE_CHECKING:\n    import a", []),
        ('"""\nimport a\n"""\n# import b', []),
        ("print 'old'\nimport a", [ImportModule("a", (), True)]),
        ("sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_LAZY)", [SetFlags(True, True)]),
        ("CDLL(here + '/libx.so.1', RTLD_GLOBAL)", [OpenNamed(("libx",), True)]),
        ("def f():\n    CDLL(f'libx{suffix}')", [OpenNamed(("libx",), False)]),
    ],
)
def test_steps(source, steps):
    assert list(read_steps(source)) == steps
