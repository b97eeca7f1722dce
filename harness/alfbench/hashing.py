"""Names for things by their content."""

import ast
import hashlib
import json
import sys
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def digest(*parts: Any) -> str:
    """SHA-256 of arrays, files and anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        elif isinstance(part, Path):
            state.update(file_digest(part).encode())
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
        state.update(b"\0")
    return state.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def weights_digest(module: Any) -> str:
    """Of a torch module's state."""
    return digest(
        *(value.detach().cpu().double().numpy() for value in module.state_dict().values())
    )


def code_digest(module: str) -> str:
    """A hash of a module's source, and of all that it imports from its own package."""
    package, files, waiting = module.partition(".")[0], {}, [module]
    while waiting:
        name = waiting.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and name not in files and name.partition(".")[0] == package:
            # Read once per import: a file edited since then is not the code that runs.
            spec = vars(sys.modules[name].__spec__)
            if "alfbench_source" not in spec:
                spec["alfbench_source"] = Path(file).read_bytes()
            files[name] = source = spec["alfbench_source"]
            if file.endswith(".py"):
                waiting += _imports(source, sys.modules[name].__package__)
    return digest(*(np.frombuffer(files[name], np.uint8) for name in sorted(files)))


@cache
def _imports(source: bytes, package: str | None) -> list[str]:
    names, tree = [], ast.parse(source)
    # Imports for type checkers never run, and would make the hash depend on what else has.
    tree.body = [
        node
        for node in tree.body
        if not (isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"))
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return names


def content_order(rows: NDArray[Any], labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sort by label and then by content, so that the layout of a file cannot change an episode."""
    hashes = np.array([hashlib.sha256(row.tobytes()).digest() for row in rows])
    return np.lexsort((hashes, labels))
