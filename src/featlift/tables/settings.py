"""A table estimator's arguments, validated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from featlift.device import Device
from featlift.errors import InputError, option, require
from featlift.model.estimator import require_count, seed_of
from featlift.tables.streaming.budget import Budget


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With no `families`, all are tried."""

    max_terms: int | None = None
    families: frozenset[str] = frozenset()
    interactions: int | None = None
    monotonic_cst: Any = None
    time_column: str | int | None = None
    rows_per_centre: int = 3
    n_centres: int | None = None
    device: Device = field(default_factory=Device)
    budget: Budget = field(default_factory=lambda: Budget.of("1.5GB"))
    seed: int = 0

    @classmethod
    def of(cls, estimator: Any, known_families: Sequence[str]) -> Settings:
        for name in ("max_terms", "n_centers"):
            if getattr(estimator, name) is not None:
                require_count(name, getattr(estimator, name))
        require_count("rows_per_center", estimator.rows_per_center)
        if estimator.interactions is not None:
            require_count("interactions", estimator.interactions, least=0)
        budget, count = Budget.of(estimator.memory), estimator.n_centers
        if count and count > budget.centres:
            needed = budget.size * (count / max(budget.centres, 1)) ** 2
            raise InputError(
                f"n_centers={count} needs a memory budget of {needed / 1e6 + 1:,.0f} MB. "
                f"Raise {option('memory')}, or use fewer centres."
            )
        return cls(
            max_terms=estimator.max_terms,
            families=_families(estimator.families, known_families),
            interactions=estimator.interactions,
            monotonic_cst=estimator.monotonic_cst,
            time_column=estimator.time_column,
            rows_per_centre=estimator.rows_per_center,
            n_centres=count,
            device=Device.named(estimator.device),
            budget=budget,
            seed=seed_of(estimator.random_state),
        )

    def wants(self, *families: str) -> bool:
        return not (self.families and families) or not self.families.isdisjoint(families)


def _families(given: Any, known: Sequence[str]) -> frozenset[str]:
    if isinstance(given, str) and given == "auto":
        return frozenset()
    names = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
    is_valid = names and all(name in known for name in names)
    require(is_valid, f"families must be 'auto' or some of {', '.join(known)}; not {given!r}.")
    return frozenset(names)
