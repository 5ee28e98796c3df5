"""The result of one job, together with everything that it read."""

from typing import Any, Literal, NamedTuple

from modellint.engine import codec
from modellint.engine.results import FileResult
from modellint.findings import Finding
from modellint.project import Files

Kind = Literal["result", "problems", "imports"]

_TYPES: dict[str, Any] = {"result": FileResult, "problems": tuple[Finding, ...], "imports": tuple[str, ...]}


class Cancelled(Exception):
    """The check was abandoned. What it had finished is kept for the next one."""


class Job(NamedTuple):
    kind: Kind
    path: str


class Record:
    """It stays true for as long as each path in `reads` has the state that is given there."""

    __slots__ = ("_payload", "_value", "failure", "reads")

    def __init__(self, reads: dict[str, str], value: Any = None, *, payload: str = "", failure: str = "") -> None:
        self.reads = reads
        self.failure = failure
        """The internal error that took the place of a value."""
        self._value = value
        self._payload = payload

    @property
    def has_value(self) -> bool:
        return self._value is not None or bool(self._payload)

    def is_current(self, files: Files) -> bool:
        return files.match(self.reads)

    def value(self, kind: Kind) -> Any:
        """None after a failure. Raises codec.Malformed."""
        if self._value is None and not self.failure:
            self._value = codec.loads(self._payload, _TYPES[kind])
        return self._value

    def payload(self) -> str:
        return self._payload or codec.dumps(self._value)
