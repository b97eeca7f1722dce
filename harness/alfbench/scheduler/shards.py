"""A job array's share of a run."""

import re
from typing import NamedTuple

from alfbench.errors import InputError


class Shard(NamedTuple):
    """A stretch of every cell's episodes, so that its comparisons are paired too."""

    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, text: str, episodes: int) -> "Shard":
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text))
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"a shard is written i/n, with i from 1 to n, not {text!r:.40}")
        if int(match[2]) > episodes:
            raise InputError(f"{episodes:,} episodes cannot fill {int(match[2]):,} shards")
        return cls(int(match[1]), int(match[2]))

    def share(self, episodes: int) -> range:
        return range((self.number - 1) * episodes // self.of, self.number * episodes // self.of)

    @property
    def entry(self) -> dict[str, int]:
        """For the manifest."""
        return {"index": self.number, "count": self.of}
