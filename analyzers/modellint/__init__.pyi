from modellint.api import check, report, shapes

__all__ = ["check", "report", "shapes"]
__version__: str
