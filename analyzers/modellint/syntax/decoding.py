"""Bytes to text as Python reads them, and back again with every untouched byte kept."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

_COOKIE = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n|\r|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_EMACS_SUFFIX = re.compile(r"-(?:unix|dos|mac)$")
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)


class DecodeError(ValueError):
    """Python could not read this file either. The message names the cause."""

    def __init__(self, message: str, row: int = 1) -> None:
        super().__init__(message)
        self.row = row


class Decoded(NamedTuple):
    text: str
    """Without the byte order mark, with its line ends as they were."""
    encoding: str
    bom: bytes
    data: bytes
    """The whole file as it was read."""

    def splice(self, edits: Iterable[tuple[int, int, str]]) -> bytes:
        """The file with each `(start, end, content)` range of `text` replaced. Ranges must not overlap.

        Bytes outside the edits are copied, because some codecs (cp932) have two spellings for one character.
        Raises UnicodeEncodeError when the file's encoding cannot hold the new content.
        """
        ordered = sorted(edits, key=lambda edit: edit[:2])
        body = self.data[len(self.bom) :]
        places = self._byte_offsets(body, [offset for start, end, _ in ordered for offset in (start, end)])
        parts, done = [self.bom], 0
        for start, end, content in ordered:
            parts += body[done : places[start]], content.encode(self.encoding)
            done = places[end]
        return b"".join([*parts, body[done:]])

    def encode(self, text: str) -> bytes:
        """The file with `text` in place of its own. Lines that did not change keep their bytes."""
        body = self.data[len(self.bom) :]
        if self.text.encode(self.encoding, "replace") == body:
            return self.bom + text.encode(self.encoding)
        spelling = {line.decode(self.encoding, "replace"): line for line in body.splitlines(keepends=True)}
        lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text)
        return self.bom + b"".join(spelling.get(line) or line.encode(self.encoding) for line in lines)

    def _byte_offsets(self, body: bytes, offsets: list[int]) -> dict[int, int]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        places: dict[int, int] = {}
        characters = consumed = 0
        for offset in sorted(offsets):
            # A character takes at least one byte, so this never reads past the offset.
            while characters < offset and consumed < len(body):
                chunk = body[consumed : consumed + offset - characters]
                characters += len(decoder.decode(chunk))
                consumed += len(chunk)
            places[offset] = consumed
        return places


def decode(data: bytes) -> Decoded:
    """Follow PEP 263: a UTF-8 byte order mark, else a declaration on the first two lines, else UTF-8."""
    for mark, name in _WIDE_MARKS:
        if data.startswith(mark):
            raise DecodeError(f"it is saved as {name}, which Python does not accept for source files")
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    body = data[len(bom) :]
    if (null := body.find(b"\0")) >= 0:
        raise DecodeError("it contains a null byte, so it is a binary file or UTF-16", _row(body, null))
    cookie = _COOKIE.match(body)
    encoding = _declared(cookie[1].decode(), _row(body, cookie.end())) if cookie else "utf-8"
    if bom and encoding != "utf-8":
        raise DecodeError(f"it starts with a UTF-8 byte order mark but declares the encoding {encoding}")
    try:
        return Decoded(body.decode(encoding), encoding, bom, data)
    except UnicodeDecodeError as error:
        expected = f"{encoding}, the declared encoding" if cookie else "UTF-8, and no other encoding is declared"
        raise DecodeError(f"byte 0x{body[error.start]:02x} is not valid {expected}", _row(body, error.start)) from None
    except (LookupError, UnicodeError):
        raise DecodeError(f"it declares {encoding}, which is not a text encoding for source files") from None


def _declared(name: str, row: int) -> str:
    try:
        encoding = codecs.lookup(_EMACS_SUFFIX.sub("", name)).name
    except LookupError:
        raise DecodeError(f"it declares the unknown encoding {name}", row) from None
    return "utf-8" if encoding == "utf-8-sig" else encoding


def _row(body: bytes, offset: int) -> int:
    return len(body[: offset + 1].splitlines()) or 1
