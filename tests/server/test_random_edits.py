"""Whatever path the edits took, the server ends up where a cold `modellint check` starts."""

import json
import random
import subprocess
import sys

import pytest

from tests.server import samples

PICKLING_SCRIPT = "import pickle\n\nfrom model import Net\n\npickle.dumps(Net())\n"
VARIANTS = {
    "acts.py": [samples.BAD_FACTORY, samples.GOOD_FACTORY],
    "base.py": [samples.BASE, samples.HARMLESS_BASE],
    "model.py": [samples.CHILD, samples.IMPORTING, samples.AWKWARD, samples.BRANCHING, samples.TWO_LAMBDAS],
    "other.py": [samples.IMPORTING, samples.MODEL, samples.UNSAFE],
    "train.py": [samples.TRACING_SCRIPT, PICKLING_SCRIPT, "print('nothing')\n"],
}


def mutated(rng, name, text):
    lines = text.split("\n")
    row = rng.randrange(len(lines))
    kind = rng.choice(["variant", "variant", "variant", "insert", "delete", "truncate"])
    if kind == "variant":
        return rng.choice(VARIANTS[name])
    lines[row : row + 1] = {
        "insert": ["# 注释 😀", lines[row]],
        "delete": [],
        "truncate": [lines[row][: rng.randrange(len(lines[row]) + 1)]],
    }[kind]
    return "\n".join(lines)


def take_step(rng, editor, folder, write):
    name = rng.choice(list(VARIANTS))
    path = folder / name
    uri = path.as_uri()
    roll = rng.random()
    if uri in editor.texts:
        if roll < 0.7:
            editor.change(uri, mutated(rng, name, editor.texts[uri]))
        elif roll < 0.85:
            editor.touched(write(name, editor.texts[uri]))
        else:
            editor.close(uri)
    elif not path.exists():
        editor.touched(write(name, rng.choice(VARIANTS[name])), 1)
    elif roll < 0.6:
        editor.open(path)
    elif roll < 0.85:
        editor.touched(write(name, mutated(rng, name, path.read_bytes().decode())))
    else:
        path.unlink()
        editor.touched(path, 3)
    if editor.texts and rng.random() < 0.6:
        editor.pull(rng.choice(sorted(editor.texts)))


def served(editor, folder):
    return sorted(
        (
            name,
            item["code"],
            item["severity"],
            item["message"],
            *ends(item["range"]),
            len(item.get("relatedInformation", ())),
        )
        for name in VARIANTS
        if (uri := (folder / name).as_uri()) in editor.texts
        for item in editor.pull(uri)
        if not item["data"]["kept"]
    )


def ends(span):
    return [(span[end]["line"] + 1, span[end]["character"] + 1) for end in ("start", "end")]


def checked_cold(editor, folder, copy):
    """On a copy in which the unsaved text has been saved."""
    copy.mkdir()
    opened = [name for name in VARIANTS if (folder / name).as_uri() in editor.texts]
    for path in folder.iterdir():
        (copy / path.name).write_bytes(path.read_bytes())
    for name in opened:
        (copy / name).write_bytes(editor.texts[(folder / name).as_uri()].encode())
    command = [sys.executable, "-m", "modellint", "check", "--no-cache", "--jobs", "1", "--output-format", "json"]
    result = subprocess.run(command, cwd=copy, capture_output=True, check=False)
    assert result.returncode in (0, 1), result.stderr
    return sorted(
        (
            name,
            found["code"],
            ["error", "warning", "info"].index(found["severity"]) + 1,
            found["message"] + (f" [{', '.join(found['targets'])}]" if found["targets"] else ""),
            *((found[end]["row"], found[end]["column"]) for end in ("location", "end_location")),
            len(found["related"]),
        )
        for found in json.loads(result.stdout)
        if (name := found["filename"].rpartition("/")[2]) in opened
    )


@pytest.mark.parametrize("seed", range(3))
def test_server_equals_cold_check(start, folder, write, tmp_path, seed):
    rng = random.Random(seed)
    for name, variants in VARIANTS.items():
        write(name, variants[0])
    editor = start(encoding="utf-32")
    seen = []
    for checkpoint in range(4):
        for _ in range(25):
            take_step(rng, editor, folder, write)
        findings = served(editor, folder)
        assert findings == checked_cold(editor, folder, tmp_path / f"copy{checkpoint}")
        seen += findings
    assert any(not code.startswith("ML9") for _, code, *_ in seen)
    assert editor.drain("window/showMessage") == []
