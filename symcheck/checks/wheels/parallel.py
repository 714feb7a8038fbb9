"""Opens many wheels, spread over the cores, and does one job on each."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import TypeVar

from symcheck.checks.options import Options
from symcheck.checks.wheels.wheel import open_case
from symcheck.context.session import Session
from symcheck.context.wheel_case import WheelCase
from symcheck.formats.reader import Reader
from symcheck.host.scratch import scratch_folder
from symcheck.host.workers import Lost, answers, cores, worker_count
from symcheck.packages.wheel import Wheel
from symcheck.packages.wheelhouse import Wheelhouse

Answer = TypeVar("Answer")


def for_each_wheel(
    session: Session,
    paths: Sequence[str],
    house: Wheelhouse,
    options: Options,
    errors: list[str],
    job: Callable[[WheelCase, Options], Answer],
) -> dict[str, Answer]:
    """Run `job` on each wheel, and return the answers by path. Failures are added to `errors`."""
    workers = worker_count(options.jobs or cores(), len(paths))
    own = options._replace(progress=None, jobs=1 if workers > 1 else options.jobs)
    # One reader for each worker: to start its sandbox takes longer than to check a small wheel.
    reader = Reader(always_lief=options.reader == "lief")
    target = replace(session.target, reader=reader)

    def work(path: str) -> Answer:
        with TemporaryDirectory(dir=scratch) as folder:
            try:
                wheel = Wheel(path, folder, house.content_of(path))
                return job(open_case(target, wheel, house, own), own)
            finally:
                reader.forget()

    found: dict[str, Answer | Lost] = {}
    # A worker that is stopped cannot clean up, so each one's folder lies in ours.
    with (
        scratch_folder() as scratch,
        closing(reader),
        closing(answers(work, paths, workers)) as each,
    ):
        for path, answer in each:
            found[path] = answer
            if options.progress:
                options.progress(len(found), len(paths))
    answered = {}
    for path in paths:
        if isinstance(answer := found[path], Lost):
            is_named = answer.reason.startswith(f"{path}: ")
            errors.append(answer.reason if is_named else f"{path}: {answer.reason}")
        else:
            answered[path] = answer
    return answered
