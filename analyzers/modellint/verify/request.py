"""What the user asks `verify` to run, parsed from the command line."""

import ast
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from modellint.project.environment import default_interpreter
from modellint.settings import DTYPES, Axis

RUNNABLE = ("fx", "script", "trace", "export", "onnx", "compile", "pickle", "deepcopy", "to-static")
IN_SCRIPTS = RUNNABLE[:5]
"""Those whose call in a script can be taken over."""

_INPUT = re.compile(r"(?:(?P<name>[^\W\d]\w*)=)?(?P<shape>[\w,]*)(?::(?P<dtype>\w+))?(?::(?P<limit>\d+))?")
_KEYWORD = re.compile(r"([^\W\d]\w*)=(.*)", re.DOTALL)


class VerifyError(Exception):
    """Nothing could be verified. The message names the cause."""


class Input(NamedTuple):
    """A random tensor for `forward`."""

    name: str
    """Empty when it is positional."""
    shape: tuple[int, ...]
    dtype: str
    limit: int
    """Integers are drawn from `range(limit)`."""
    value: str = ""
    """A Python literal, for a constant in place of a tensor."""
    axes: tuple[tuple[int, str, int | None, int | None, int], ...] = ()
    """Those declared to vary: the position, name, lowest and highest size, and a second size to try."""


class Entry(NamedTuple):
    """The class, factory or script, and how to import it."""

    name: str
    module: str
    path: str
    """Empty when the user named a module."""
    search_path: tuple[str, ...]
    is_script: bool = False
    """It is run up to its call of a tool."""
    line: int = 0
    """Of that call, if it is not the first."""


class Request(NamedTuple):
    entry: Entry
    python: str
    arguments: str = "((), {})"
    """The constructor's positional and keyword arguments, or else a script's command line, as one literal."""
    inputs: tuple[Input, ...] = ()
    targets: tuple[str, ...] = ()
    """Empty means all that the model's framework has."""
    timeout: float = 120
    tolerance: float = 1e-4
    second_batch: bool = True
    folder: str | None = None
    """Where to run, if not in the working directory."""
    leaves: tuple[str, ...] = ()


def parse_entry(text: str, cwd: str, source_roots: Sequence[str] = ()) -> Entry:
    """`model.py:Net` or `package.module:Net`. A script is `deploy.py`, or `deploy.py:12` for the call on that line."""
    place, _, name = f"{text}:0".rpartition(":") if text.endswith(".py") else text.rpartition(":")
    is_script = place.endswith(".py") and name.isdecimal()
    if not is_script and not (place and all(part.isidentifier() for part in name.split("."))):
        raise names_no_model(text)
    if place.endswith(".ipynb"):
        raise VerifyError("A notebook cannot be imported. Move the model into a .py file.")
    if not place.endswith(".py") and all(part.isidentifier() for part in place.split(".")):
        return Entry(name, place, "", (cwd, *source_roots))
    path = os.path.realpath(os.path.join(cwd, place))
    if not os.path.isfile(path):
        raise VerifyError(f"There is no file {place}.")
    root = _import_root(path, os.path.realpath(cwd))
    module = os.path.splitext(os.path.relpath(path, root))[0].replace(os.sep, ".").removesuffix(".__init__")
    entry = Entry(name, module, path, tuple(dict.fromkeys((root, cwd, *source_roots))))
    return entry._replace(name=os.path.basename(path), is_script=True, line=int(name)) if is_script else entry


def names_no_model(text: str, more: str = "") -> VerifyError:
    return VerifyError(f"{text!r} names no model. Write it as model.py:Net, or as package.module:build_model.{more}")


def _import_root(path: str, cwd: str) -> str:
    root = os.path.dirname(path)
    while os.path.isfile(os.path.join(root, "__init__.py")) and root != os.path.dirname(root):
        root = os.path.dirname(root)
    if root != os.path.dirname(path):
        return root
    try:
        with open(path, "rb") as file:
            relative = re.search(rb"^\s*from\s+\.", file.read(), re.MULTILINE)
    except OSError as error:
        raise VerifyError(f"{path} cannot be read: {error.strerror}.") from None
    if not relative:
        return root
    return cwd if root.startswith(cwd + os.sep) else os.path.dirname(root)  # A package with no __init__.py.


def parse_axes(texts: Sequence[str]) -> dict[str, Axis]:
    """Each is `NAME=SIZE`."""
    axes = {}
    for text in texts:
        name, _, size = text.replace(" ", "").partition("=")
        if not name.isidentifier() or not size.isdecimal() or int(size) < 2:
            raise VerifyError(f"--axis {text} is no axis. Write it as batch=2, with an example size of at least 2.")
        axes[name] = Axis(name, int(size))
    return axes


def parse_input(text: str, axes: Mapping[str, Axis] | None = None) -> Input:
    """`2x3x32x32`, `batch,3,32,32`, `2x16:int64:1000`, `mask=2x16:bool`, or `:float32` for a scalar."""
    match = _INPUT.fullmatch(text.replace(" ", ""))
    shape, axes = match["shape"] if match else "", axes or {}
    sizes = re.split("," if re.search(r"[^\dx,]", shape) else "[x,]", shape) if shape else []
    is_shape = all(size.isdecimal() or size in axes or (size.isidentifier() and "," in shape) for size in sizes)
    if not match or not is_shape or not (sizes or match["dtype"]):
        raise VerifyError(f"{text!r} is no input shape. Write it as 2x3x224x224, 2x16:int64 or mask=2x16:bool.")
    dtype = match["dtype"] or "float32"
    if dtype not in DTYPES:
        raise VerifyError(f"{text!r} has an unknown dtype. Choose from {', '.join(DTYPES)}.")
    limit = int(match["limit"] or 2)
    if match["limit"] and ("int" not in dtype or limit == 0):
        raise VerifyError(f"{text!r} has a wrong limit: only integer inputs take one, and it is at least 1.")
    if unknown := [size for size in sizes if not size.isdecimal() and size not in axes]:
        raise VerifyError(f"{text!r} has an axis with no example size. Give one, as in --axis {unknown[0]}=2.")
    named = tuple((index, size, None, None, axes[size].other) for index, size in enumerate(sizes) if size in axes)
    example = tuple(axes[size].example if size in axes else int(size) for size in sizes)
    return Input(match["name"] or "", example, dtype, limit, axes=named)


def parse_arguments(texts: Sequence[str]) -> str:
    """Each is `VALUE` or `name=VALUE`, where the value is a Python literal or else a bare string."""
    positional: list[str] = []
    named: dict[str, str] = {}
    for text in texts:
        if not (keyword := _KEYWORD.fullmatch(text)):
            positional.append(_literal(text))
        elif keyword[1] in named:
            raise VerifyError(f"--arg {keyword[1]} is given twice.")
        else:
            named[keyword[1]] = _literal(keyword[2])
    return f"([{', '.join(positional)}], {{{', '.join(f'{name!r}: {value}' for name, value in named.items())}}})"


def _literal(text: str) -> str:
    try:
        ast.literal_eval(text)
        return f"({ast.unparse(ast.parse(text.strip(), mode='eval'))})"
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        if re.search(r"[(\[{]", text):
            advice = "For anything else, write a function that builds the model, and name that."
            raise VerifyError(f"--arg {text} is not a Python literal. {advice}") from None
        if text in ("true", "false", "none", "null"):
            raise VerifyError(f"--arg {text} would be a string. Write True, False or None, or quote it.") from None
        return repr(text)


def find_python(choice: str | None, root: str) -> str:
    """The chosen interpreter or environment; else the one whose packages `check` reads."""
    if choice:
        found = _interpreter_in(choice) if os.path.isdir(choice) else shutil.which(choice)
        if not found:
            raise VerifyError(f"--python {choice} is neither an interpreter nor an environment that has one.")
        return os.path.abspath(found)
    return default_interpreter(root)


def _interpreter_in(folder: str) -> str | None:
    names = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
    return next(filter(os.path.isfile, (os.path.join(folder, *name.split("/")) for name in names)), None)
