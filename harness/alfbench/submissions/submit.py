"""`alfbench submit`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from inspect import getdoc, unwrap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from alfbench.errors import InputError
from alfbench.method import Method
from alfbench.selection.lone_selector import load_selector
from alfbench.submissions.benchmark import Benchmark, Played
from alfbench.submissions.contract import CHECKS
from alfbench.submissions.folder import SOURCE, Credit, Record, Submission, read_record, small_file
from alfbench.suite.checks import is_file_name
from alfbench.suite.document import Document
from alfbench.suite.schema import located

ANONYMOUS = "anonymous"


class Entrant:
    """A selector on its way to a folder. All that can be refused is refused before it plays."""

    def __init__(
        self,
        selector: str,
        options: Mapping[str, Any],
        board: Path,
        author: str = ANONYMOUS,
        name: str | None = None,
    ) -> None:
        self.selector, self.options = selector, dict(options)
        method, self.source = load_selector(selector, **options), None
        if is_file_name(selector):
            self.selector = SOURCE
            self.source = small_file(Path(selector).expanduser().resolve()).read_bytes()
        try:
            self.credit = Credit(
                name=name or method.label, author=author, description=_summary(method)
            )
        except ValidationError as error:
            raise located(error, Document("", board)) from None
        self.folder = board / _folder_name(self.credit.name)
        self._refuse_anothers_folder()

    def submit(self, benchmark: Benchmark, device: str = "cpu") -> Played:
        """Raises `Breach` or `SelectorError`, and writes nothing, if the selector is at fault."""
        with standing_alone(self.selector, self.source) as selector:
            try:
                method = load_selector(selector, **self.options)
            except InputError as error:
                cause = error.__cause__ and error.__cause__.__cause__
                raise InputError(f"a submission must work as one file: {cause or error}") from error
            for check in CHECKS:
                check(method)
            [played] = benchmark.play([{selector: self.options}], device)
        self.write(benchmark, played)
        return played

    def write(self, benchmark: Benchmark, played: Played) -> None:
        record = Record(
            **self.credit.model_dump(),
            format=1,
            selector=self.selector,
            options=self.options,
            suite=benchmark.name,
            versions={name: version(name) for name in ("alfbench", "torch", "numpy")},
            hashes={},
            scores=dict(zip(played.picks, played.scores.mean(0).round(3).tolist(), strict=True)),
        )
        submission = Submission(record, played.picks, self.source)
        record.hashes = {"suite": benchmark.fingerprint} | submission.hashes()
        submission.write(self.folder)

    def _refuse_anothers_folder(self) -> None:
        if self.folder.parent.is_file():
            raise InputError(f"{self.folder.parent}: is a file, where a folder was expected")
        if not self.folder.exists() or not any(self.folder.iterdir()):
            return
        try:
            old = read_record(self.folder)
        except InputError as error:
            raise InputError(f"{self.folder}: {error}; remove it, or choose a --name") from None
        if old.name != self.credit.name or old.author not in (self.credit.author, ANONYMOUS):
            raise InputError(
                f"{self.folder}: holds {old.name!r} by {old.author!r}; "
                "give that --author and --name to replace it, or choose another --name"
            )


@contextmanager
def standing_alone(selector: str, source: bytes | None) -> Iterator[str]:
    """What to write in a suite. A file runs from a copy, so its neighbours can play no part."""
    if source is None:
        yield selector
        return
    with TemporaryDirectory() as folder:
        Path(folder, SOURCE).write_bytes(source)
        yield str(Path(folder, SOURCE))


def _summary(method: Method) -> str:
    function = unwrap(method.function)
    text = getdoc(function) or getattr(function, "__globals__", {}).get("__doc__") or ""
    return " ".join(text.strip().partition("\n\n")[0].split())[:300]


def _folder_name(name: str) -> str:
    """A board passes over folders that begin with an underscore."""
    return re.sub(r"[^\w+]+", "-", name.lower()).lstrip("-_").rstrip("-")[:60] or "unnamed"
