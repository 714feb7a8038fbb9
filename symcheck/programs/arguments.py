"""What `argparse` gives a script that is started with no options."""

from symcheck.programs.control import Control
from symcheck.programs.files import Model
from symcheck.programs.values import SCALARS, UNKNOWN, Bound, Instance, Unknown, Value

_IMPLIED = {"store": None, "store_true": False, "store_false": True}
_GROUPS = ("add_argument_group", "add_mutually_exclusive_group")


class Arguments:
    def __init__(self, control: Control) -> None:
        self._control = control
        self.models: dict[str, Model] = {
            "argparse.ArgumentParser": self._make_parser,
            "Parser.itself": lambda parser, *_, **named: (
                UNKNOWN if named.get("required") else parser
            ),
            "Parser.add_argument": self._add_argument,
            "Parser.set_defaults": lambda parser, **named: parser.names["defaults"].update(named),
            "Parser.parse_args": self._parse_args,
            "Parser.parse_known_args": lambda *values: (self._parse_args(*values), UNKNOWN),
        }

    def _make_parser(self, *_: Value, **__: Value) -> Value:
        if not self._control.is_own:
            return UNKNOWN
        parser = Instance(None, defaults={})
        for name in ("add_argument", "set_defaults", "parse_args", "parse_known_args", *_GROUPS):
            model = "itself" if name in _GROUPS else name
            parser.names[name] = Bound(Unknown(f"Parser.{model}"), parser)
        return parser

    def _add_argument(self, parser: Instance, *flags: Value, **named: Value) -> None:
        options = [flag for flag in flags if isinstance(flag, str) and flag.startswith("-")]
        action, kind = named.get("action", "store"), named.get("type")
        if not options or named.get("required") or not isinstance(action, str):
            return  # the user has to give it, so it stays unknown
        longest = next((flag for flag in options if flag.startswith("--")), options[0])
        name = named.get("dest", longest.lstrip("-").replace("-", "_"))
        default = named.get("default", _IMPLIED.get(action, UNKNOWN))
        is_converted = (
            isinstance(default, str) and getattr(kind, "name", "builtins.str") != "builtins.str"
        )
        if isinstance(name, SCALARS):
            parser.names["defaults"].setdefault(name, UNKNOWN if is_converted else default)

    def _parse_args(self, parser: Instance, words: Value = None) -> Value:
        if words is not None:
            return UNKNOWN
        options = Instance(None, **parser.names["defaults"])
        self._control.options.append(options)
        return options
