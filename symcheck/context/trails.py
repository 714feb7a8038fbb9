"""Where the loader looked for a library, in words."""

from itertools import groupby

from symcheck.context.file_case import Case
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import SearchStep
from symcheck.wording import count

_FOLDERS_SHOWN = 6


def search_trail(case: Case, failure: NotFound) -> str:
    lines = []
    for number, (route, group) in enumerate(groupby(failure.trail, key=lambda step: step.route), 1):
        steps = sorted(group, key=lambda step: step.is_folder_absent)
        absent = sum(step.is_folder_absent for step in steps)
        if absent > 2:  # Bazel leaves dozens of long dead entries; -v has them all
            steps = steps[:-absent]
        places = list(dict.fromkeys(_describe_search_step(case, step) for step in steps))
        if len(places) > _FOLDERS_SHOWN:
            places[_FOLDERS_SHOWN - 1 :] = [count(len(places) - _FOLDERS_SHOWN + 1, "more folder")]
        places += [f"{absent} folders that do not exist"] if absent > 2 else []
        lines.append(f"{number}. {route}: {', '.join(places)}")
    return "\n".join(["the loader looks in these places, in order", *lines]) if lines else ""


def dead_links(case: Case, failure: NotFound) -> list[str]:
    """Return the dangling links that the loader came to while it searched for a name."""
    tree, places = case.target.tree, (step.place for step in failure.trail[:_FOLDERS_SHOWN])
    paths = [f"{place}/{failure.name}" for place in places if failure.name in tree.names(place)]
    return [path for path in paths if not tree.exists(path)]


def dangling_links(case: Case, failure: NotFound) -> list[str]:
    real = case.target.tree.real_path
    return [
        f"{case.tidy(path)} is a link to {real(path)}, which is gone"
        for path in dead_links(case, failure)
    ]


def _describe_search_step(case: Case, step: SearchStep) -> str:
    return case.tidy(step.place) + (f" ({step.remark})" if step.remark else "")
