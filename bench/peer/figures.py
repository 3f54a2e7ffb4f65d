"""A figure of DFE's beside OpenSearch's."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    lead: float
    """How many times better DFE is. Under 1 is a loss."""
    target: float | None = None
    ours: float | None = None
    theirs: float | None = None
    unit: str = ""

    @classmethod
    def of_rates(cls, what: str, ours: float, theirs: float, target: float | None = None) -> "Figure":
        return cls(what, ours / theirs, target, ours, theirs, "records a CPU-second")

    @classmethod
    def of_costs(cls, what: str, ours: float, theirs: float, unit: str, target: float | None = None) -> "Figure":
        return cls(what, theirs / ours, target, ours, theirs, unit)

    @classmethod
    def mean_of(cls, what: str, figures: Sequence["Figure"], target: float | None = None) -> "Figure":
        return cls(f"{what}: geometric mean", statistics.geometric_mean(each.lead for each in figures), target)

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.lead < self.target

    def __str__(self) -> str:
        both = "".join(f"{_written(value):>10}" for value in (self.ours, self.theirs))
        target = f"  (target {self.target:g}x){' MISSED' * self.is_missed}" if self.target else ""
        return f"{self.what:<52}{both} {self.unit:<21}{self.lead:>6.2f}x{target}"


def _written(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
