"""Ends the process of a user's selector that overruns, and leaves a note of where it was."""

import faulthandler
from collections.abc import Callable, MutableSequence
from dataclasses import replace
from functools import wraps
from typing import IO, Any

from torch import Tensor

from alfbench.method import Method


class Watchdog:
    """In any process but a sandbox it has no `log`, and does nothing."""

    log: IO[str] | None = None  # it gets the traceback
    limit: float  # seconds for one call
    episodes: MutableSequence[int]  # shared memory: the first and last that are being worked on
    _numbers: range
    _owners: list[int] | None = None

    def begin(self, numbers: range) -> None:
        """A cell starts on a batch."""
        if self.log:
            self._numbers, self._owners = numbers, None
            self._note(numbers)

    def expect(self, owners: Tensor) -> None:
        """`owners` says which episode of the batch each of the next call's pools belongs to."""
        if self.log:
            self._owners = owners.tolist()

    def reach(self, pool: int | None = None) -> None:
        """The clock starts anew, for a call on one of the pools or on all of them."""
        if self.log:
            row = None if pool is None or self._owners is None else self._owners[pool]
            self._note(self._numbers if row is None else self._numbers[row : row + 1])
            faulthandler.dump_traceback_later(self.limit, exit=True, file=self.log)

    def watching(self, method: Method) -> Method:
        traits = method.traits
        scores, diagnostic = (f and self._timed(f) for f in (traits.scores, traits.diagnostic))
        watched = replace(traits, scores=scores, diagnostic=diagnostic)
        return replace(method, function=watched(self._timed(method.function)))

    def _timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def timed(*arguments: Any, **parameters: Any) -> Any:
            self.reach()
            try:
                return function(*arguments, **parameters)
            finally:
                faulthandler.cancel_dump_traceback_later()
                self._note(self._numbers)

        return timed

    def _note(self, numbers: range) -> None:
        self.episodes[:] = numbers[0], numbers[-1]


watchdog = Watchdog()
