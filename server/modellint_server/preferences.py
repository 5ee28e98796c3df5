"""The editor's `modellint` settings."""

import difflib
from typing import Any, NamedTuple


class Preferences(NamedTuple):
    """An empty value leaves the choice to the project's configuration file."""

    targets: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    interpreter: str = ""
    default_interpreter: str = ""
    """The editor's own choice of Python. Unlike `interpreter`, it yields to the configuration file."""
    code_lens: bool = True
    inlay_hints: bool = True

    def updated(self, section: Any, errors: list[str]) -> "Preferences":
        """With the values that a client sent, bare or under a `modellint` key. Mistakes go to `errors`."""
        if isinstance(section, dict) and "modellint" in section:
            section = section["modellint"]
        if not isinstance(section, dict):
            return self
        values: dict[str, Any] = {}
        for key, (field, kind, description) in _KEYS.items():
            value = section.get(key)
            if value is None:
                continue
            if not isinstance(value, kind) or (kind is list and not all(isinstance(item, str) for item in value)):
                errors.append(f"The editor setting modellint.{key} must be {description}, not {value!r}.")
            else:
                values[field] = tuple(value) if kind is list else value
        # Other keys may be the client's own, or those of a newer version. Only a near miss is taken for a mistake.
        for key in sorted(section.keys() - _KEYS.keys()):
            for meant in difflib.get_close_matches(key, _KEYS, n=1, cutoff=0.8):
                errors.append(f"There is no editor setting modellint.{key}. Did you mean modellint.{meant}?")
        return self._replace(**values)


_KEYS: dict[str, tuple[str, Any, str]] = {
    "targets": ("targets", list, "a list of strings"),
    "select": ("select", list, "a list of strings"),
    "ignore": ("ignore", list, "a list of strings"),
    "interpreter": ("interpreter", str, "a path"),
    "defaultInterpreter": ("default_interpreter", str, "a path"),
    "codeLens": ("code_lens", bool, "true or false"),
    "inlayHints": ("inlay_hints", bool, "true or false"),
}
