"""The circumstances of a load: what is imported around it, and what has been changed."""

from typing import NamedTuple

from symcheck.formats.header import Identity
from symcheck.formats.image import Image
from symcheck.loading.loader import Edits
from symcheck.programs.steps import Program
from symcheck.simulation.changes import (
    AddFolders,
    Change,
    ClearStackFlag,
    EditSearchPath,
    FileChange,
    Install,
    LinkLibrary,
    OrderImports,
    SetVariable,
)
from symcheck.targets.target import Target


class Scenario(NamedTuple):
    imports: tuple[str, ...] = ()
    later_imports: tuple[str, ...] = ()  # made after the file is loaded
    settings: tuple[SetVariable, ...] = ()
    rebuilds: tuple[FileChange, ...] = ()
    program: Program | None = None  # it runs after `imports`, and opens the file itself
    added_folders: tuple[str, ...] = ()

    def changed(self, *changes: Change) -> "Scenario":
        scenario = self
        for change in changes:
            if isinstance(change, OrderImports):
                scenario = scenario._replace(imports=change.before, later_imports=change.after)
            elif isinstance(change, SetVariable):
                scenario = scenario._replace(settings=(*scenario.settings, change))
            elif isinstance(change, AddFolders):
                scenario = scenario._replace(added_folders=scenario.added_folders + change.folders)
            elif not isinstance(change, Install):
                scenario = scenario._replace(rebuilds=(*scenario.rebuilds, change))
        return scenario

    def variables(self, target: Target) -> dict[str, str]:
        variables = dict(target.variables)
        for name, value, is_prefix in self.settings:
            rest = variables.get(name, "") if is_prefix else ""
            variables[name] = target.platform.spelling.SEPARATOR.join(filter(None, (value, rest)))
        return variables

    def edits(self, target: Target) -> Edits:
        """Return each rebuilt file, as it would be after the changes."""
        edited: dict[Identity, Image] = {}
        for change in self.rebuilds:
            image = target.reader.parse(target.header(change.file))
            identity = image.header.identity
            edited[identity] = rebuilt(edited.get(identity, image), change)
        return edited


def rebuilt(image: Image, change: FileChange) -> Image:
    if isinstance(change, LinkLibrary):
        return image.with_needed(change.name, change.instead_of) if change.name else image
    if isinstance(change, EditSearchPath):
        kept = (entry for entry in image.search_path if entry not in change.drop)
        return image.with_search_path([*change.add, *kept])
    if isinstance(change, ClearStackFlag):
        return image.without_executable_stack()
    return image.with_renamed_imports(dict(change.renames))
