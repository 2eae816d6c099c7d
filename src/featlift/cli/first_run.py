"""Share the compiling of a first table fit between processes. Within one, Numba compiles a loop at a time."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import TYPE_CHECKING

from featlift.cli.options import TrainingOptions
from featlift.cli.terminal import say, working

if TYPE_CHECKING:
    from featlift.cli.training import Prepared


def prepare_and_compile(path: Path, options: TrainingOptions) -> Prepared:
    """`prepare`, during which other processes compile the trees if nothing has yet."""
    with _compiling_trees(path, options) as helpers:
        from featlift.cli.training import prepare

        with working():
            prepared = prepare(path, options)
            if helpers:
                say("Compiling, which only the first fit has to do.")
                _compile_the_rest()
        for helper in helpers:
            helper.wait()  # What one leaves undone is compiled when the fit needs it.
    return prepared


@contextmanager
def _compiling_trees(path: Path, options: TrainingOptions) -> Iterator[list[Popen[bytes]]]:
    from featlift.io.signals.folders import holds_signals

    cut = options.recordings
    is_table = not (options.main.signals or cut.recording or cut.window or cut.epoch or holds_signals(path))
    with ExitStack() as running:
        helpers = []
        for command in _commands() if is_table and options.model.interactions is None else ():
            helpers.append(
                running.enter_context(Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL))
            )
            running.callback(helpers[-1].terminate)
        yield helpers


def _commands() -> list[list[str]]:
    from featlift.jit import is_yet_to_be_kept
    from featlift.parallel import thread_count, using_threads
    from featlift.tables.families.trees import boosting, warm_up

    if not is_yet_to_be_kept(boosting.boost):
        return []
    with using_threads():
        jobs = warm_up.JOBS if thread_count() > 1 else ()
    # With -P, a file in the user's folder cannot stand in for a library.
    return [[sys.executable, "-P", "-m", warm_up.__name__, job] for job in jobs]


def _compile_the_rest() -> None:
    import numpy as np

    from featlift import SupportFeatureClassifier
    from featlift.tables.families.stages import family_names

    X = np.random.default_rng(0).normal(size=(100, 4))
    families = [name for name in family_names() if name != "boxes"]
    SupportFeatureClassifier(families=families).fit(X, X[:, 0] * X[:, 1] > 0)
