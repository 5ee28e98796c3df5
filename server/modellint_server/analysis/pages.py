"""Each rule's page, written as a Markdown file so that its link works offline."""

import contextlib
import functools
import inspect
import os
import re
import tempfile
from pathlib import Path

from modellint import __version__
from modellint_server.analysis.messages import RulePage


def cache_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.path.join(os.path.abspath(base), "modellint")


@functools.cache
def page(code: str) -> RulePage:
    from modellint.rules import catalogue

    rule = next((rule for rule in catalogue() if rule.code == code), None)
    if rule is None:
        return RulePage("", "")
    text = inspect.getdoc(rule) or ""
    why = re.search(r"^## Why\n(.*?)(?=^## |\Z)", text, re.DOTALL | re.MULTILINE)
    uri = _write(f"{code}-{rule.name}.md", f"# {code} {rule.name}\n\n{text}\n")
    return RulePage(uri, why[1].strip() if why else "")


def _write(name: str, text: str) -> str:
    for folder in (_usual_folder, _private_folder):
        with contextlib.suppress(OSError):
            path = folder() / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.is_file() or path.read_bytes() != text.encode():
                path.write_bytes(text.encode())
            return path.as_uri()
    return ""


def _usual_folder() -> Path:
    return Path(cache_folder(), "rules", __version__)


@functools.cache
def _private_folder() -> Path:
    """For a read-only home folder."""
    return Path(tempfile.mkdtemp(prefix="modellint-rules-"))
