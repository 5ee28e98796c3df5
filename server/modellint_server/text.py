"""Positions in a text. Lines end at LF, CRLF and CR only, as in the protocol and unlike `str.splitlines`."""

from functools import cached_property

from modellint.text.lines import Lines

Point = tuple[int, int]
"""A line and a column, both from 0. The column counts units of the negotiated encoding."""


def width(text: str, encoding: str) -> int:
    if text.isascii() or encoding == "utf-32":
        return len(text)
    if encoding == "utf-8":
        return len(text.encode("utf-8", "surrogatepass"))
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Text:
    def __init__(self, text: str, encoding: str) -> None:
        self.text = text
        self.encoding = encoding

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text)

    def point(self, line: int, code_points: int) -> Point:
        """The protocol's position for a column in code points. What lies past an end is moved back to it."""
        if line >= len(self.lines):
            line, code_points = len(self.lines) - 1, len(self.text)
        return line, width(self.lines.line(line + 1)[:code_points], self.encoding)

    def offset(self, point: Point) -> int:
        line, units = point
        offset = self.lines.start(line + 1)
        for character in self.lines.line(line + 1):
            if units <= 0:
                break
            units -= width(character, self.encoding)
            offset += 1
        return offset

    def replaced(self, start: Point, end: Point, content: str) -> str:
        return self.text[: self.offset(start)] + content + self.text[self.offset(end) :]
