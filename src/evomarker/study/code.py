"""The code that fits come from: evomarker's, its libraries' and the user's own."""

import ast
import hashlib
import json
import platform
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from evomarker.config.describing import Describer, is_installed
from evomarker.errors import StudyFolderError

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "optuna", "deap")
_THEIR_MODULES = {"evomarker", "sklearn", *_LIBRARIES, *sys.stdlib_module_names}
# By module: its spec, which each import or reload makes anew, and a hash of its files then.
_imported: dict[str, tuple[object, str]] = {}


@dataclass(frozen=True)
class Code:
    """All the code that decides a study's results.

    Attributes:
        evomarker: A hash of its source.
        libraries: Versions, by the names that pip knows.
        sources: The user's own modules, by their paths below the import path.
        learners: A hash of the user's learners, which covers those typed in a script or notebook.
    """

    evomarker: str
    libraries: Mapping[str, str]
    sources: Mapping[str, bytes]
    learners: str

    @classmethod
    def of(cls, own_learners: Iterable[object]) -> Self:
        describe = Describer()
        described = json.dumps(describe([*own_learners]))
        sources, installed = _follow_imports(describe.modules)
        names = {one for name in installed for one in _distributions().get(name, ())}
        libraries = _versions([*_LIBRARIES, *sorted(names)])
        return cls(_source_hash(), libraries, sources, _hash({"": described.encode()}))

    @property
    def identity(self) -> dict[str, object]:
        return {
            "evomarker code": self.evomarker,
            "library versions": {"python": platform.python_version_tuple()[1], **self.libraries},
            "own code": [_hash(self.sources), self.learners],
        }

    @property
    def own_modules(self) -> set[str]:
        return {Path(path).parts[0].removesuffix(".py") for path in self.sources}

    @cached_property
    def difference(self) -> str | None:
        """What this process would run in place of this code. A worker asks before it fits."""
        if _source_hash() != self.evomarker:
            return "another evomarker"
        for name, found in _versions(self.libraries).items():
            if found != self.libraries[name]:
                return f"{name} {found}, and not {self.libraries[name]}"
        if _follow_imports(self.own_modules)[0] != self.sources:
            return "another version of your own code"
        return None

    def write_sources(self, folder: Path) -> None:
        for name, source in self.sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(source)


def release() -> str:
    return f"{version('evomarker')} (source {_source_hash()})"


@cache
def _source_hash() -> str:
    return _hash(_package_files(Path(__file__).parents[1]))


@cache
def _distributions() -> Mapping[str, list[str]]:
    return packages_distributions()


def _versions(names: Iterable[str]) -> dict[str, str]:
    found = {}
    for name in names:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            found[name] = "missing"
    return found


def _hash(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        # Git may check out the same source with other line ends.
        digest.update(b"\0".join([name.encode(), files[name].replace(b"\r\n", b"\n"), b""]))
    return digest.hexdigest()[:16]


def _package_files(path: Path) -> dict[str, bytes]:
    files = path.rglob("*.py") if path.is_dir() else [path]
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}


def _follow_imports(modules: Iterable[str]) -> tuple[dict[str, bytes], list[str]]:
    """The user's sources that these modules lead to, and the installed modules that they do."""
    sources: dict[str, bytes] = {}
    installed, pending = [], sorted(set(modules) - _THEIR_MODULES)
    for name in pending:
        if name == "__main__" or (spec := find_spec(name)) is None:
            continue
        paths = [*(spec.submodule_search_locations or [spec.origin or ""])]
        if not all(paths) or any(map(is_installed, paths)):
            installed.append(name)
            continue
        files = {file: one for path in paths for file, one in _package_files(Path(path)).items()}
        _refuse_edited_since_import(name, _hash(files))
        sources |= files
        found = {module for source in files.values() for module in _imports(source)}
        pending += sorted(found - _THEIR_MODULES - set(pending))
    return sources, installed


def _imports(source: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # Such a file cannot be imported either.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _refuse_edited_since_import(name: str, now: str) -> None:
    """This process would run the old code, and new workers the new."""
    if name in sys.modules:
        spec, then = _imported.get(name, (None, now))
        if spec is sys.modules[name].__spec__ and then != now:
            raise StudyFolderError(
                f"The code of {name} has changed since it was imported. Reload it, or restart "
                "Python."
            )
        _imported[name] = sys.modules[name].__spec__, now
