"""Writing a file so that a reader, or a crash, never finds half of it."""

from pathlib import Path
from secrets import token_hex


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file in one step, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{token_hex(8)}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def keep_out_of_git(folder: Path, patterns: str) -> None:
    """Add these lines to the folder's .gitignore, unless it has them."""
    ignore = folder / ".gitignore"
    present = ignore.read_bytes() if ignore.exists() else b""
    if patterns.encode() not in present:
        write_atomically(ignore, present + b"\n" * bool(present) + patterns.encode())
