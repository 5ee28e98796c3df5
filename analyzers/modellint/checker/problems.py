"""The findings that are about the input, and that the checker raises itself."""

from typing import NamedTuple

from modellint.findings import Finding, Fix, Location, Position, Severity


class Problem(NamedTuple):
    code: str
    name: str
    severity: Severity

    def at(self, location: Location, message: str, *, fix: Fix | None = None, advice: str = "") -> Finding:
        return Finding(self.code, self.name, self.severity, message, (), False, location, fix=fix, advice=advice)

    def in_file(self, path: str, message: str) -> Finding:
        return self.at(Location(path, Position(1, 1), Position(1, 1)), message)


UNREADABLE = Problem("ML903", "unreadable-file", "error")
UNDECODABLE = Problem("ML902", "undecodable-file", "error")
BROKEN_NOTEBOOK = Problem("ML911", "broken-notebook", "error")
UNUSED_SUPPRESSION = Problem("ML912", "unused-suppression", "warning")
INVALID_SUPPRESSION = Problem("ML913", "invalid-suppression", "warning")
