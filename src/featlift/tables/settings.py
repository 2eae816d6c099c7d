"""A table estimator's arguments, validated."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sklearn.utils import check_random_state

from featlift.device import Device
from featlift.errors import InputError, require
from featlift.model.estimator import require_count
from featlift.tables.streaming.budget import Budget

FAMILIES = ("columns", "windows", "projections", "clusters", "kernels", "boxes")
_MOST_CENTRES = 2048


@dataclass(frozen=True)
class Settings:
    max_terms: int | None
    families: tuple[str, ...]
    is_auto: bool
    rows_per_centre: int
    n_centres: int | None
    device: Device
    budget: Budget
    seed: int

    @classmethod
    def of(cls, estimator: Any) -> Settings:
        for name in ("max_terms", "n_centers"):
            if getattr(estimator, name) is not None:
                require_count(name, getattr(estimator, name))
        require_count("rows_per_center", estimator.rows_per_center)
        given = estimator.families
        is_auto = isinstance(given, str) and given == "auto"
        names = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
        require(
            is_auto or (names and all(name in FAMILIES for name in names)),
            f"families must be 'auto' or some of {', '.join(FAMILIES)}; not {given!r}.",
        )
        budget, count, state = Budget.of(estimator.memory), estimator.n_centers, estimator.random_state
        if count and count > budget.centres:
            needed = budget.size * (count / max(budget.centres, 1)) ** 2
            raise InputError(
                f"n_centers={count} needs a memory budget of {needed / 1e6 + 1:,.0f} MB. "
                "Raise `memory`, or use fewer centres."
            )
        seed = abs(int(state)) if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        families, device = FAMILIES if is_auto else names, Device.named(estimator.device)
        return cls(
            estimator.max_terms, families, is_auto, estimator.rows_per_center, count, device, budget, seed
        )

    def centres(self, useful: int) -> int:
        """The number of centres to use, given how many the data seems to need."""
        wanted = _MOST_CENTRES if self.rows_per_centre == 1 else min(useful, _MOST_CENTRES)
        return self.n_centres or min(wanted, self.budget.centres)
