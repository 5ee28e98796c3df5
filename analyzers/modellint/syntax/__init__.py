"""Python text as pieces that are parsed on demand. Importing this package does not import libcst."""

from modellint.syntax.decoding import Decoded, DecodeError, decode
from modellint.syntax.limits import MAX_DEPTH
from modellint.syntax.source import Piece, Source
from modellint.syntax.trees import Problem

__all__ = ["MAX_DEPTH", "DecodeError", "Decoded", "Piece", "Problem", "Source", "decode"]
