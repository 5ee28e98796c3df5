"""From a traceback to the findings that explain it. Nothing is run."""

from modellint.explain.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]
