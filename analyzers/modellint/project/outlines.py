"""The words by which a file may put something into a registry, so that few files need a closer look.

This only narrows a search. Whether a statement registers anything is decided by evaluating it.
"""

import os
import re
from collections.abc import Callable, Iterator

MOST_FOLDERS = 1_000
_HEADS = re.compile(
    r"""\n(?:
        (?:@|[\w.]+[(\[]|for\ )[^\n]*(?:\n[ \t)\]}][^\n]*)*  # a decorator, a call, a store or a loop, with its body
      | class\ [^:]*
      | def\ [^\n:]*
      | [ ]{2,4}\w+(?::[^\n=]*)?\ =\ ["'][\w./-]+["']        # perhaps the name that a class gives itself
      | [ \t]+[\w.@]*regist[^\n]*
    )""",
    re.VERBOSE,
)
_WORD = re.compile(r"[^\W_][\w/.+-]*")


def normal(name: str) -> str:
    """Registries often take `SqueezeExcite` as `squeeze_excite`."""
    return name.lower().replace("_", "").replace("-", "")


def words_in(text: str) -> set[str]:
    found = set(_WORD.findall(text))
    return {normal(part) for word in found for part in (word, *word.split("."))}


def outline(text: str) -> frozenset[str]:
    return frozenset(words_in("".join(_HEADS.findall("\n" + text))))


def python_files(top: str, names: Callable[[str], dict[str, bool]]) -> Iterator[str]:
    """Those that could be imported from the package in `top`. `names` lists a folder."""
    folders = [top]
    for folder in folders:
        listing = names(folder)
        files = sorted(name for name in listing if name.endswith(".py") and not listing[name])
        if "pyvenv.cfg" in listing or (not files and len(listing) > 100):
            continue
        yield from (os.path.join(folder, name) for name in files)
        inner = sorted(name for name in listing if listing[name] and name.isidentifier() and name != "__pycache__")
        folders += [os.path.join(folder, name) for name in inner[: MOST_FOLDERS - len(folders)]]
