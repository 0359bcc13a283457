"""Collecting a table's problems, so that one run lists them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from evomarker.errors import DataError

_MOST_SHOWN = 40


class Problems:
    """The messages of a table's problems so far. Each gives its own place and remedy."""

    def __init__(self) -> None:
        self.messages: dict[str, None] = {}

    def __bool__(self) -> bool:
        return bool(self.messages)

    def add(self, *messages: str) -> None:
        self.messages |= dict.fromkeys(messages)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record a `DataError` of the block, and go on after the block."""
        try:
            yield
        except SeveralProblems as error:
            self.add(*error.messages)
        except DataError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        if len(self.messages) == 1:
            raise DataError(*self.messages) from None
        if self.messages:
            raise SeveralProblems(*self.messages) from None


@contextmanager
def gathering(problems: Problems | None) -> Iterator[Problems]:
    """The caller's collector. Without one, the block's problems are raised at its end."""
    found = Problems() if problems is None else problems
    yield found
    if problems is None:
        found.raise_any()


class SeveralProblems(DataError):
    """Prints as a numbered list."""

    @property
    def messages(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        lines = [f"The data have {len(self.messages):,} problems."]
        for number, message in enumerate(self.messages[:_MOST_SHOWN], 1):
            lines.append(f"{number:2}. " + message.replace("\n", "\n    "))
        if len(self.messages) > _MOST_SHOWN:
            lines.append(f"These are the first {_MOST_SHOWN}.")
        return "\n".join(lines)
