"""The files from which MLflow restores a model's environment on another machine.

They name a wheel that is packed from the running evomarker, and that travels with the model. A
path would exist only here, and the bare name could find a stranger's package.
"""

import base64
import hashlib
import io
import platform
import zipfile
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

import yaml

ENVIRONMENT_FILES = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}
REQUIREMENTS = "requirements.txt"
_PINNED = ("mlflow", "numba", "numpy", "pandas", "scikit-learn", "scipy")
_WHEEL = "Wheel-Version: 1.0\nGenerator: evomarker\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_environment(folder: Path, *, with_wheel: bool) -> None:
    """Any requirements that the folder lists already, those of the user's own code, are kept."""
    listed = folder / REQUIREMENTS
    own = listed.read_text("utf-8").splitlines() if listed.exists() else []
    for name, text in _environment(*own).items():
        (folder / name).write_text(text, encoding="utf-8")
    if with_wheel:
        path, content = _wheel()
        (folder / path).parent.mkdir(parents=True)
        (folder / path).write_bytes(content)


@cache
def _environment(*own: str) -> dict[str, str]:
    pins = [f"{name}=={version(name)}" for name in _PINNED if not _names(own, name)]
    requirements = [_wheel()[0], *pins, *own]
    python = platform.python_version()
    conda = {
        "name": "evomarker-model",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": requirements}],
    }
    return {
        REQUIREMENTS: "".join(f"{line}\n" for line in requirements),
        ENVIRONMENT_FILES["conda"]: yaml.safe_dump(conda),
        ENVIRONMENT_FILES["virtualenv"]: yaml.safe_dump(
            {"python": python, "dependencies": [f"-r {REQUIREMENTS}"]}
        ),
    }


def _names(requirements: Iterable[str], library: str) -> bool:
    return any(one.startswith(f"{library}==") for one in requirements)


@cache
def _wheel() -> tuple[str, bytes]:
    """Its path in a model's folder, and its bytes. It can score patients, and has no configs."""
    installed, package = distribution("evomarker"), Path(__file__).parents[1]
    stem = f"evomarker-{installed.version}"
    files = {
        file.relative_to(package.parent).as_posix(): file.read_bytes()
        for file in sorted(package.rglob("*"))
        if file.suffix == ".py" or file.parent.name == "templates"
    }
    files[f"{stem}.dist-info/METADATA"] = (installed.read_text("METADATA") or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(one)},{len(one)}\n" for name, one in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    # MLflow reuses an environment whose requirements read the same, so the path tells the code.
    code = hashlib.sha256(files[record]).hexdigest()[:12]
    return f"wheels/{code}/{stem}-py3-none-any.whl", packed.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
