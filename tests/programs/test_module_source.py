import pytest

from symcheck.programs.source import Import, OpenLibraries, SetFlags, read_actions


@pytest.mark.parametrize(
    ("source", "actions"),
    [
        ("import a.b as c, d", [Import("a.b", (), True), Import("d", (), True)]),
        ("from . import (\n  a,  # first\n  b as c,\n)", [Import(".", ("a", "b"), True)]),
        ("try:\n    import a\nexcept ImportError:\n    pass", [Import("a", (), False)]),
        ("def f():\n    import a\nimport b", [Import("b", (), True)]),
        ("if TYPE_CHECKING:\n    import a", []),
        ('"""\nimport a\n"""\n# import b', []),
        ("print 'old'\nimport a", [Import("a", (), True)]),
        ("sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_LAZY)", [SetFlags(True, True)]),
        ("CDLL(here + '/libx.so.1', RTLD_GLOBAL)", [OpenLibraries(("libx",), True)]),
        ("def f():\n    CDLL(f'libx{suffix}')", [OpenLibraries(("libx",), False)]),
    ],
)
def test_actions(source, actions):
    assert list(read_actions(source)) == actions
