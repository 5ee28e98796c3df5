"""Seeded damage to real model files, of the kinds that typing and bad merges cause."""

import random
from collections.abc import Iterator
from pathlib import Path

CASES = Path(__file__).parents[1] / "cases"
_INSERTS = [
    *"()[]{}'\"#:,.\\@=\t\f\r\n;é😀",
    *('"""', "'''", "\r\n", "\\\n", "    ", "f'{", "def ", "class ", "else:", "lambda ", "# (\n", "\n\n", "\n\f"),
]


def mutants(seed: int, count: int) -> Iterator[str]:
    chance = random.Random(seed)
    files = sorted(CASES.rglob("*.py"))
    for _ in range(count):
        text = chance.choice(files).read_text(encoding="utf-8")
        for _ in range(chance.randint(1, 3)):
            text = _mutate(text, chance)
        yield text


def _mutate(text: str, chance: random.Random) -> str:
    at = chance.randrange(len(text) + 1)
    lines = text.splitlines(keepends=True) or [""]
    row = chance.randrange(len(lines))
    match chance.randrange(7):
        case 0:
            return text[:at]
        case 1:
            return text[:at] + text[at + chance.randint(1, 12) :]
        case 2:
            return text[:at] + chance.choice(_INSERTS) + text[at:]
        case 3:
            lines[row] = chance.choice(_INSERTS) + lines[row]
        case 4:
            del lines[row]
        case 5:
            lines.insert(chance.randrange(len(lines)), lines[row])
        case _:
            return text.replace("\n", chance.choice(["\r\n", "\r"]), chance.randint(1, 40))
    return "".join(lines)
