"""What evaluating one file yields, before the files of a project are merged."""

from typing import Literal, NamedTuple

from modellint.findings import Draft, Finding, Gap, Location, Related, Shapes

EntryKind = Literal["module", "function", "class", "deployment"]


class Candidate(NamedTuple):
    """A finding for one target, as one entry saw it."""

    finding: Finding
    root_only: bool
    """It arises only because the model is the root."""
    reportable: bool
    """False when it only counts towards a verdict."""
    caveats: tuple[str, ...] = ()
    """Sentences that end its message and say when it holds. They are added when targets have been united."""
    call: Related | None = None
    """The real call that it was seen under."""


class Judgement(NamedTuple):
    """One root under one target."""

    model: str
    """The key of the root's class, or empty when that is a framework class."""
    target: str
    real: bool
    """Whether the code really calls the target on it."""
    candidates: tuple[Candidate, ...]
    unknown: tuple[str, ...]


class Reach(NamedTuple):
    """How far one root was followed under one target."""

    key: str
    """That of its class, else of the entry. Empty, as the names are, for a call whose model was not found."""
    name: str
    dotted: str
    target: str
    gaps: tuple[Gap, ...]
    method: str = ""
    """For a call that ships a model, the key of the method that makes it. It counts only if no entry uses that."""


class EntryResult(NamedTuple):
    """One entry. The key of a class or function is `path:name`."""

    key: str
    kind: EntryKind
    name: str
    location: Location
    judgements: tuple[Judgement, ...]
    roots: tuple[str, ...]
    """Keys of the classes of its roots."""
    used: tuple[str, ...]
    """Keys of the other classes that it constructed, and of the functions that it called."""
    named: bool
    """Whether `--model` names it."""
    reaches: tuple[Reach, ...] = ()
    parts: tuple[Judgement, ...] = ()
    """For verdicts only: the layers inside its roots, each way that they are built."""
    shapes: Shapes = Shapes()
    options: tuple[Judgement, ...] = ()
    """Of a class: what only an option that is off by default brings. It counts towards no verdict."""
    overrides: tuple[str, ...] = ()
    """Keys of the classes that it gives to the layers of a copy, for a tool. They are no models of their own."""


class FileResult(NamedTuple):
    path: str
    entries: tuple[EntryResult, ...]
    unread: tuple[Reach, ...] = ()
    """Classes that look like models, but have a base class that was not read; factories that were left out; the
    calls in its methods that ship a model."""
    problems: tuple[Finding, ...] = ()
    """Of a configuration file: the deployments that do not resolve."""
    drafts: tuple[Draft, ...] = ()
    steps: int = 0
    """What its entries took."""
