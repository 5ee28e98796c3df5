"""`--diff`: the fixes as a patch."""

import difflib
import io
import os
import stat
import sys
from collections.abc import Iterator

from modellint.cli.drafts import Draft
from modellint.cli.terminal import Style, is_interactive, plain, without_controls

_ROLES = {"+": "good", "-": "removed", "@": "accent"}


def render(draft: Draft, name: str, style: Style, *, exact: bool) -> bytes:
    """With `exact`, the patch keeps every byte. Otherwise a line that could steer a terminal is escaped."""
    label = os.fsencode(plain(name))
    if draft.notebook and draft.original_notebook:
        pairs = zip(draft.original_notebook.cells, draft.notebook.cells)
        parts = [
            (b"%s:cell %d" % (label, number), f"{old}\n".encode(), f"{new}\n".encode())
            for number, (old, new) in enumerate(pairs, 1)
        ]
    else:
        # `patch` and `git apply` read a name with spaces only up to a tab.
        parts = [(label + b"\t" * (b" " in label), draft.original, draft.data)]
    lines = [line for part in parts for line in _unified(*part, is_new=draft.is_new)]
    return b"".join(lines if exact else (_for_display(line, draft.encoding, style) for line in lines))


def goes_to_a_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except (AttributeError, OSError):
        return False


def _unified(label: bytes, old: bytes, new: bytes, *, is_new: bool) -> Iterator[bytes]:
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"/dev/null" if is_new else label, label):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _for_display(line: bytes, encoding: str, style: Style) -> bytes:
    is_header = line.startswith((b"--- ", b"+++ "))
    text = line.decode("utf-8" if is_header else encoding, "replace")
    rows = text.replace("\r\n", "\n").replace("\f", " ").split("\n")[:-1]
    # A docstring's `::` line is left alone where no runner would read it, so that the patch still applies.
    shown = [plain(row) if os.environ.get("CI") else without_controls(row) for row in rows]
    if shown == rows and not style.enabled and not is_interactive(sys.stdout):
        return line
    role = "strong" if is_header else _ROLES.get(text[0])
    return "".join((style(row, role) if role else row) + "\n" for row in shown).encode()
