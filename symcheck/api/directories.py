"""Checks the shared objects under a folder, and the wheels directly in it."""

from symcheck.api.batch import Batch
from symcheck.api.merging import merged
from symcheck.api.options import Options
from symcheck.api.roots import libraries_under, shared_objects
from symcheck.causes.case import Context
from symcheck.report import InputError, Result


def check_directory(
    context: Context, folder: str, options: Options, errors: list[str]
) -> list[Result]:
    environment, earlier_errors = context.environment, len(errors)
    libraries = libraries_under(environment, folder, errors)
    owners = {path: environment.installed.owner(path) for path in libraries}
    paths = {path: str(owner) if owner else None for path, owner in owners.items()}
    outcomes = Batch(context, options, errors).run(shared_objects(environment, paths, errors))
    results = merged(environment.tree, (outcome.result for outcome in outcomes.values()))
    for wheel in environment.tree.glob(folder, "*.whl"):
        from symcheck.api.wheels import check_wheel

        try:
            results += check_wheel(context, wheel, options, errors)
        except InputError as error:
            errors.append(str(error))
    if not results and len(errors) == earlier_errors:
        raise InputError(f"{folder}: no shared objects or wheels in it")
    return results
