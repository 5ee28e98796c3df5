"""Bytes to text as Python reads them, and back again."""

import codecs
import tokenize
from collections.abc import Iterable
from typing import NamedTuple


class DecodeError(ValueError):
    """Python could not read this file either. The message names the cause."""

    def __init__(self, message: str, row: int = 1) -> None:
        super().__init__(message)
        self.row = row


class Decoded(NamedTuple):
    text: str
    """Without the byte order mark, with its line ends as they were."""
    encoding: str
    data: bytes

    def splice(self, edits: Iterable[tuple[int, int, str]]) -> bytes:
        """The file with each `(start, end, content)` range of `text` replaced. Raises UnicodeEncodeError.

        Bytes outside the edits are copied, because some codecs (cp932) have two spellings for one character.
        """
        encode = codecs.getincrementalencoder(self.encoding)().encode
        parts: list[bytes] = []
        done = copied = 0
        for start, end, content in sorted(edits, key=lambda edit: edit[:2]):
            kept = copied + len(encode(self.text[done:start]))
            parts += self.data[copied:kept], encode(content)
            done, copied = end, kept + len(encode(self.text[start:end]))
        return b"".join([*parts, self.data[copied:]])


def decode(data: bytes) -> Decoded:
    if (null := data.find(b"\0")) >= 0:
        raise DecodeError("it contains a null byte, so it is a binary file or UTF-16", _row(data, null))
    # The lines with the declaration may themselves be in the declared encoding, which `tokenize` does not expect.
    lines = (line.decode(errors="replace").encode() for line in data.splitlines(keepends=True))
    try:
        encoding, _ = tokenize.detect_encoding(lines.__next__)
        return Decoded(data.decode(encoding), encoding, data)
    except UnicodeDecodeError as error:
        expected = "UTF-8, and no other encoding is declared" if error.encoding == "utf-8" else encoding
        cause = f"byte 0x{error.object[error.start]:02x} is not valid {expected}"
        raise DecodeError(cause, _row(error.object, error.start)) from None
    except (SyntaxError, LookupError, UnicodeError) as error:
        cause = str(error).partition(";")[0].replace("problem: utf-8", "differs from the UTF-8 byte order mark")
        raise DecodeError(f"its `coding` comment cannot be used ({cause})", _row(data, data.find(b"coding"))) from None


def _row(data: bytes, offset: int) -> int:
    return len(data[: offset + 1].splitlines()) or 1
