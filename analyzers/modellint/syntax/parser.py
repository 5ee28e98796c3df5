"""libcst's parser, without the checks that its tokenizer has already made.

Each node validates itself when it is built, for the sake of code that builds nodes by hand. For the commonest
kinds that repeats the tokenizer's work and takes about a tenth of a parse, so importing this module switches it off.
Kinds whose validation can reveal a syntax error keep it.
"""

import libcst as cst

_ALWAYS_VALID = (
    cst.AssignEqual,
    cst.AssignTarget,
    cst.Attribute,
    cst.Call,
    cst.Comma,
    cst.Comment,
    cst.Dot,
    cst.Element,
    cst.EmptyLine,
    cst.Float,
    cst.Integer,
    cst.Name,
    cst.Newline,
    cst.ParenthesizedWhitespace,
    cst.SimpleString,
    cst.SimpleWhitespace,
    cst.TrailingWhitespace,
)

for _kind in _ALWAYS_VALID:
    _kind.__post_init__ = tuple  # type: ignore[assignment]  # The cheapest call that does nothing.

parse_module = cst.parse_module
