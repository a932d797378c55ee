"""Noticing that the code of a user's model has changed, so that an old run does not answer."""

import ast
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path

_FRAMEWORKS = {"recbole_stchgat", "recbole", "torch", "builtins"}


def source_digest(model: type) -> str:
    """Covers the files that define the class and its parents, and all that those import.

    Imports are followed through the user's own files, and not into other installed packages.
    """
    homes = {parent.__module__ for parent in model.__mro__ if _is_users(parent.__module__)}
    packages = {name.partition(".")[0] for name in homes}
    sources: dict[str, bytes] = {}
    waiting = list(homes)
    while waiting:
        name = waiting.pop()
        file = _file_of(name) if name not in sources and _is_users(name) else None
        if file and (name.partition(".")[0] in packages or not _is_installed(file)):
            sources[name] = file.read_bytes()
            waiting += _imports(name, file)
    if not homes <= sources.keys():  # a class from a notebook has no file
        import cloudpickle

        sources[""] = cloudpickle.dumps(model)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _FRAMEWORKS


def _is_installed(file: Path) -> bool:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(file.is_relative_to(folder) for folder in folders)


def _file_of(module: str) -> Path | None:
    """Found without importing anything, since a function may import it only when it is called."""
    if module in sys.modules:
        origin = vars(sys.modules[module]).get("__file__")
    else:
        origin = (spec := _find_spec(module)) and spec.origin
    return Path(origin) if origin and Path(origin).is_file() else None


def _find_spec(module: str) -> ModuleSpec | None:
    package, _, name = module.rpartition(".")
    if not package:
        return PathFinder.find_spec(name)
    folders = (parent := _find_spec(package)) and parent.submodule_search_locations
    return PathFinder.find_spec(name, list(folders)) if folders else None


def _imports(module: str, file: Path) -> Iterator[str]:
    """Names that may be modules: its packages, its import lines, and what it holds once run."""
    parent = module.rpartition(".")[0]
    package = module if file.stem == "__init__" else parent
    yield from filter(None, [parent])
    for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else "")):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from [base, *(f"{base}.{alias.name}" for alias in node.names)]
    held = vars(sys.modules[module]).values() if module in sys.modules else ()
    yield from (value.__name__ for value in held if inspect.ismodule(value))
