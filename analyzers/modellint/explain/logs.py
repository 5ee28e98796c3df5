"""Take off what terminals, launchers and log collectors put around a traceback."""

import contextlib
import html
import json
import re
from collections import Counter

from modellint.text.lines import LINE_END

_LONGEST_LINE = 2000
_MOST_PREFIXES = 8
_ESCAPE = re.compile(r"(?:\x1b|\\u001b|\\x1b|\^\[|#033|␛)(?:\[[\d;?]*[A-Za-z]|\]8;[^\x1b\x07]{0,500}(?:\x07|\x1b\\))")
_PROCESS = re.compile(r"\[(?:rank|default) ?\d+\]|\[\d+,\d+\]<std|\bpid=\d+|^ *\d+: |^[\w.-]+[-_]\d+ +\| ")
_FRAME = re.compile(r'(?:  )?File "[^"]+", line \d+')
_ON_ONE_LINE = re.compile(r'\\n +File \\?"')
_RUN_ON = re.compile(r'(?:most recent call last\): *|, line \d+, in \S+ [^"\\]{0,300}) File "')
_CURLED = re.compile(r"File [“„]([^”“\n]{1,500})[”“]")
_TEXT_FIELDS = ("log", "message", "msg", "textPayload")
"""Where Docker, Kubernetes and the clouds' collectors put what a process wrote."""
_BOX = re.compile(r"^[│|] ?| *│$")


def streams(log: str) -> list[list[str]]:
    """The bare lines of each process that wrote to the log. Ranks that fail together mix their lines."""
    text = _ESCAPE.sub("", _notebook_errors(log) or log).replace("\xa0", " ")
    text = _CURLED.sub(r'File "\1"', html.unescape(text) if "File &quot;" in text else text)
    lines = [line[:_LONGEST_LINE].rstrip() for raw in LINE_END.split(text) for line in _unfolded(raw)]
    tags = [match[0] if (match := _PROCESS.search(line[:120])) else "" for line in lines]
    # A line of a message may look like a tag. Only one that frames carry stands for a process.
    processes = {tag for tag, line in zip(tags, lines) if _FRAME.search(line)}
    by_process: dict[str, list[str]] = {}
    for tag, line in zip(tags, lines):
        by_process.setdefault(tag if tag in processes else "", []).append(line)
    return [_bare(own) for own in by_process.values()]


def _notebook_errors(log: str) -> str:
    """The tracebacks among a saved notebook's outputs."""
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        outputs = [output for cell in json.loads(log)["cells"] for output in cell.get("outputs", ())]
        return "\n".join(line for output in outputs for line in output.get("traceback", ())) + "\n"
    return ""


def _unfolded(line: str) -> list[str]:
    """A JSON log holds a line, or a whole traceback, in one string. A form or a chat may turn line ends into spaces."""
    if line.startswith("{"):
        with contextlib.suppress(ValueError, StopIteration, RecursionError):
            record = json.loads(line)
            text = next(record[key] for key in _TEXT_FIELDS if isinstance(record.get(key), str))
            if not _ON_ONE_LINE.search(line) or _FRAME.search(text):  # Otherwise another field has the traceback.
                return LINE_END.split(text.removesuffix("\n"))
    if _RUN_ON.search(line):
        line = " ".join(word for word in line.split() if word.strip("~^"))
        line = re.sub(r' (File "[^"]+", line \d+(?:, in \S+)?) ', r"\n  \1\n    ", line)
        return re.sub(r" ((?:\w+\.)*[A-Z]\w*(?:Error|Exception): )", r"\n\1", line).split("\n")
    if not _ON_ONE_LINE.search(line):
        return [line]
    return re.sub(r"\\([n\"'\\])", lambda match: "\n" if match[1] == "n" else match[1], line).split("\n")


def _bare(lines: list[str]) -> list[str]:
    """Whatever stands before `File "..."` is the log's own prefix, so no list of timestamp formats is needed."""
    before = (line[: frame.start()] for line in lines if (frame := _FRAME.search(line)))
    shapes = Counter(_shape(prefix) for prefix in before if prefix.strip())
    common = sorted((shape for shape, _ in shapes.most_common(_MOST_PREFIXES)), key=len, reverse=True)
    prefix = re.compile(f"^(?:{'|'.join(common)})")
    return [_BOX.sub("", prefix.sub("", line)) for line in lines]


def _shape(prefix: str) -> str:
    return r"\d+".join(map(re.escape, re.split(r"\d+", prefix.rstrip()))) + " ?"
