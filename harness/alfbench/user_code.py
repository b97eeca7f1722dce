"""Runs a user's Python file, and finds out which of its neighbours it imports."""

import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from alfbench.errors import InputError, describe
from alfbench.hashing import digest


def execute(path: Path) -> tuple[ModuleType, str]:
    """The file as a module, and a hash of its source and its imported neighbours'.

    Neighbours are imported afresh and then forgotten, so the code that runs is the code hashed.
    """
    module = ModuleType(f"alfbench_selector_{digest(str(path))[:12]}")
    module.__file__, folder = str(path), path.resolve().parent
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    set_aside = _forget_modules_in(folder)
    try:
        with patch.multiple(sys, path=[*sys.path, str(folder)], dont_write_bytecode=True):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {describe(error)}") from error
    finally:
        neighbours = _forget_modules_in(folder)
        sys.modules.update(set_aside)
    files = [getattr(neighbours[name], "__file__", None) for name in sorted(neighbours)]
    return module, digest(path, *(Path(file) for file in files if file))


def _forget_modules_in(folder: Path) -> dict[str, ModuleType]:
    entries = {entry.name.removesuffix(".py") for entry in folder.iterdir()} - {"__main__"}
    tops = {name for name in entries & sys.modules.keys() if _is_in(sys.modules[name], folder)}
    names = [name for name in sys.modules if name.partition(".")[0] in tops]
    return {name: sys.modules.pop(name) for name in names}


def _is_in(module: ModuleType, folder: Path) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return any(place and Path(place).parent.resolve() == folder for place in places)
