"""What ran natively, what fell back, and why."""

from dataclasses import dataclass
from typing import Any

from brisklearn._accelerate.tally import TALLY, Counts


@dataclass(frozen=True)
class Calls:
    """The calls of one method or function that went the same way.

    Attributes
    ----------
    name : str
        Such as "KMeans.fit" or "roc_auc_score".
    reason : str or None
        Why they fell back to scikit-learn; None if they ran natively.
    count : int
        How many there were.
    seconds : float
        Their time, without that of other listed calls within them.
    """

    name: str
    reason: str | None
    count: int
    seconds: float


@dataclass(frozen=True)
class AccelerationReport:
    """The calls that reached the accelerator. Print it for a table.

    Attributes
    ----------
    native, fallbacks : tuple of Calls
        Those that ran on brisklearn's engines and those that did not, the slowest first.
    """

    native: tuple[Calls, ...]
    fallbacks: tuple[Calls, ...]

    def __str__(self) -> str:
        if not (everything := self.native + self.fallbacks):
            return "brisklearn: no call reached the accelerator."
        width = max(24, *(len(calls.name) for calls in everything))
        lines = []
        for title, group in ("Ran in brisklearn", self.native), ("Fell back", self.fallbacks):
            if group:
                why = "  why" if group is self.fallbacks else ""
                lines.append(f"{title:<{width + 2}} {'calls':>9} {'seconds':>9}{why}")
            for calls in group:
                figures = f"  {calls.name:<{width}} {calls.count:>9,} {calls.seconds:>9.3f}"
                lines.append(f"{figures}  {calls.reason or ''}".rstrip())
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def report_of(counts: Counts) -> AccelerationReport:
    everything = [Calls(*key, *figures) for key, figures in counts.items()]
    everything.sort(key=lambda calls: -calls.seconds)
    return AccelerationReport(
        tuple(calls for calls in everything if calls.reason is None),
        tuple(calls for calls in everything if calls.reason is not None),
    )


def acceleration_report() -> AccelerationReport:
    """The calls of scikit-learn that have reached the accelerator since the program started.

    Returns
    -------
    AccelerationReport
        Its ``native`` and ``fallbacks`` are tuples of records with the fields ``name``, ``count``,
        ``seconds`` and ``reason``. Print it for a table.
    """
    return report_of(TALLY.since({}))
