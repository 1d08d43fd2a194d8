from collections.abc import Sequence

from brisklearn._runtime.types import Array, Rows

class Network:
    """``flat`` holds each layer's weights, row by row, and then its biases."""

    def __init__(
        self, sizes: Sequence[int], activations: Sequence[str], flat: Array, /
    ) -> None: ...
    def forward(self, X: Rows, first: int, last: int, threads: int, /) -> Array:
        """X after the layers from ``first`` to before ``last``."""

class NetworkTrainer:
    """Learns from the listed rows, in the type of X. ``y`` is int32 labels, a matrix, or X itself.

    Each row's or output's loss is told as at most ``loss_ceiling``, times ``loss_factor``; the
    gradient follows neither.
    ``may_halve`` sums small layers' gradients in an order that suits threads, with other last bits.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activations: Sequence[str],
        loss: str,
        X: Rows,
        y: Rows,
        weights: Array | None,
        rows: Array,
        n_frozen: int,
        threads: int,
        /,
        emphasis: float = 1.0,
        loss_ceiling: float = ...,
        loss_factor: float = 1.0,
        may_halve: bool = False,
    ) -> None: ...
    def write(self, slot: str, flat: Array, /) -> None:
        """The slots are "weights", "velocity", "second_moment" and "gradient"."""
    def read(self, slot: str, /) -> Array: ...
    def clear(self, slot: str, /) -> None:
        """Free a slot's memory. It holds zeros when it is next used."""
    def run_epoch(
        self, plan: object, rate: float, l2: float, l1: float, seed: int, epoch: int, steps: int, /
    ) -> float:
        """The mean penalised loss. ``Problem.run_epoch`` lists the fields of ``plan``."""
    def run_in_order(
        self, plan: object, rate: float, l2: float, order: Array, steps: int, /
    ) -> float:
        """The same in a given order of ``rows``, with each batch divided by its own weight."""
    def evaluate(self, wants_gradient: bool, /) -> float:
        """The mean loss without penalties or dropout; its gradient goes to that slot."""
