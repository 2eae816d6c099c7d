"""Dask collections whose rows may come in another order each time that they are computed.

`shuffle`, `merge`, `set_index`, `sort_values` and their like join pieces in the order in which they arrive.
Two columns of such a table match only if they are taken from one run of its graph.
"""

from typing import Any

from featlift.errors import InputError

# Dask's names for the steps of its shuffles on disk and between workers. Those of tasks keep one order.
_SHUFFLES = ("diskshuffle", "shuffle-transfer", "hash-join-transfer")


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def shuffles_in(value: Any) -> set[str]:
    """The names of the shuffles that would run to compute it."""
    if not is_dask(value):
        return set()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in value.__dask_graph__()}
    is_pending = any("barrier-" in name for name in names)  # What was persisted keeps only its name.
    return {name for name in names if is_pending and name.startswith(_SHUFFLES)}


def require_fixed_order(value: Any, name: str) -> None:
    """For what is about to be computed by itself, and then matched with something else by position."""
    if shuffles_in(value):
        raise unmatched(name)


def unmatched(name: str) -> InputError:
    return InputError(
        f"The rows of {name} cannot be matched with the other arguments: after a shuffle, merge or "
        "set_index, Dask may give rows in another order each time. Keep all the columns in one table, call "
        "`table = table.persist()` or `table.compute()`, and take each argument from that."
    )
