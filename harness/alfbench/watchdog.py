"""Ends the process of a user's selector that overruns, and leaves a note of where it was."""

import faulthandler
from collections.abc import Callable, MutableSequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import IO, Any

from torch import Tensor

from alfbench.method import Method


@dataclass
class Watchdog:
    """In any process but a sandbox it has no `log`, and does nothing."""

    log: IO[str] | None = None  # gets the traceback
    limit: float = 0  # seconds for one call
    row: MutableSequence[int] | None = None  # shared memory: which episode of the batch, or -1
    owners: Tensor | None = None  # the episode of each pool that the selector is given

    def expect(self, owners: Tensor) -> None:
        self.owners = owners if self.log else None

    def reach(self, pool: int | None) -> None:
        """A call begins: on one of the pools, or on all of them."""
        if self.log and self.row is not None:
            self.row[0] = -1 if pool is None or self.owners is None else int(self.owners[pool])
            faulthandler.dump_traceback_later(self.limit, exit=True, file=self.log)

    def watching(self, method: Method) -> Method:
        traits = method.traits
        scores, diagnostic = (f and self._timed(f) for f in (traits.scores, traits.diagnostic))
        watched = replace(traits, scores=scores, diagnostic=diagnostic)
        return replace(method, function=watched(self._timed(method.function)))

    def _timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def timed(*arguments: Any, **parameters: Any) -> Any:
            self.reach(None)
            try:
                return function(*arguments, **parameters)
            finally:
                faulthandler.cancel_dump_traceback_later()

        return timed


watchdog = Watchdog()
