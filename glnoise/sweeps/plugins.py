"""Imports a user's file or package, which may import the files beside it."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from glnoise.errors import UserError

# The folders that have been put on the path.
_folders: list[Path] = []


def load_plugin(path: str | Path) -> ModuleType:
    """Runs a Python file, or a folder's `__init__.py`, with its folder on the path, as a script."""
    given = Path(path).expanduser().resolve()
    file = given / "__init__.py" if given.is_dir() else given
    name, folder = f"glnoise_plugin_{given.stem}", given.parent
    spec = importlib.util.spec_from_file_location(
        name, file, submodule_search_locations=[str(file.parent)]
    )
    if not file.is_file() or spec is None or spec.loader is None:
        raise UserError(f"There is no Python file {file if given.is_dir() else path}.")
    for other, module in list(sys.modules.items()):
        if other.startswith(f"{name}.") or _is_shadowed(other, module, folder):
            del sys.modules[other]
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    _folders.append(folder)
    importlib.invalidate_caches()
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_shadowed(name: str, module: ModuleType, folder: Path) -> bool:
    """Whether it is an earlier plugin's helper, and this folder has another of its name."""
    top, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__") or ""
    homes = [str(earlier / top) for earlier in _folders if earlier != folder]
    return file.startswith(tuple(homes)) and (
        (folder / top).is_dir() or (folder / f"{top}.py").exists()
    )
