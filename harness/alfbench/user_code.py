"""Runs a user's Python file, and finds out which of its neighbours it imports."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from unittest.mock import patch

import cloudpickle

from alfbench.errors import InputError, describe
from alfbench.hashing import digest


@dataclass(frozen=True)
class UserFiles:
    """A file and the neighbours that it imports, as they were when it ran."""

    path: Path
    source: bytes
    neighbours: dict[Path, bytes]  # from the file's folder

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The file itself, where this machine has it all unchanged, and otherwise a copy."""
        files = self._at(self.path).items()
        if all(path.is_file() and path.read_bytes() == source for path, source in files):
            yield self.path
            return
        with TemporaryDirectory() as folder:
            for path, source in self._at(copy := Path(folder, self.path.name)).items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source)
            yield copy

    def _at(self, path: Path) -> dict[Path, bytes]:
        folder = path.resolve().parent
        return {path: self.source} | {folder / n: source for n, source in self.neighbours.items()}


executed: dict[str, UserFiles] = {}  # by the hash that `execute` gave


def execute(path: Path) -> tuple[ModuleType, str]:
    """The file as a module, and a hash of its source and its imported neighbours'.

    Neighbours are imported afresh and then forgotten, so the code that runs is the code hashed.
    """
    module = ModuleType(f"alfbench_selector_{digest(str(path))[:12]}")
    module.__file__, folder = str(path), path.resolve().parent
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    cloudpickle.register_pickle_by_value(module)  # a backbone's classes travel with its weights
    set_aside = _forget_modules_in(folder)
    try:
        with patch.multiple(sys, path=[*sys.path, str(folder)], dont_write_bytecode=True):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {describe(error)}") from error
    finally:
        neighbours = _forget_modules_in(folder)
        sys.modules.update(set_aside)
    files = {
        _relative(name, Path(file)): Path(file)
        for name in sorted(neighbours)
        if (file := getattr(neighbours[name], "__file__", None))
    }
    code, sources = digest(path, *files.values()), {n: f.read_bytes() for n, f in files.items()}
    executed[code] = UserFiles(path.absolute(), path.read_bytes(), sources)
    return module, code


def _relative(module: str, file: Path) -> Path:
    depth = len(module.split(".")) + file.name.startswith("__init__.")
    return Path(*file.parts[-depth:])


def _forget_modules_in(folder: Path) -> dict[str, ModuleType]:
    entries = {entry.name.removesuffix(".py") for entry in folder.iterdir()} - {"__main__"}
    tops = {name for name in entries & sys.modules.keys() if _is_in(sys.modules[name], folder)}
    names = [name for name in sys.modules if name.partition(".")[0] in tops]
    return {name: sys.modules.pop(name) for name in names}


def _is_in(module: ModuleType, folder: Path) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return any(place and Path(place).parent.resolve() == folder for place in places)
