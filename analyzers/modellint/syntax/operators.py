"""For each libcst operator, its token and its `ast` counterpart."""

import ast

import libcst as cst

BINARY: dict[type, tuple[str, ast.operator]] = {
    cst.Add: ("+", ast.Add()),
    cst.Subtract: ("-", ast.Sub()),
    cst.Multiply: ("*", ast.Mult()),
    cst.MatrixMultiply: ("@", ast.MatMult()),
    cst.Divide: ("/", ast.Div()),
    cst.FloorDivide: ("//", ast.FloorDiv()),
    cst.Modulo: ("%", ast.Mod()),
    cst.Power: ("**", ast.Pow()),
    cst.LeftShift: ("<<", ast.LShift()),
    cst.RightShift: (">>", ast.RShift()),
    cst.BitOr: ("|", ast.BitOr()),
    cst.BitAnd: ("&", ast.BitAnd()),
    cst.BitXor: ("^", ast.BitXor()),
}
AUGMENTED: dict[type, ast.operator] = {
    getattr(cst, f"{kind.__name__}Assign"): operator for kind, (_, operator) in BINARY.items()
}
UNARY: dict[type, tuple[str, ast.unaryop]] = {
    cst.Plus: ("+", ast.UAdd()),
    cst.Minus: ("-", ast.USub()),
    cst.BitInvert: ("~", ast.Invert()),
    cst.Not: ("not", ast.Not()),
}
BOOLEAN: dict[type, tuple[str, ast.boolop]] = {cst.And: ("and", ast.And()), cst.Or: ("or", ast.Or())}
# Only the last word, if any: no operand can be mistaken for the signs.
COMPARISON: dict[type, tuple[str, ast.cmpop]] = {
    cst.Equal: ("", ast.Eq()),
    cst.NotEqual: ("", ast.NotEq()),
    cst.LessThan: ("", ast.Lt()),
    cst.LessThanEqual: ("", ast.LtE()),
    cst.GreaterThan: ("", ast.Gt()),
    cst.GreaterThanEqual: ("", ast.GtE()),
    cst.Is: ("is", ast.Is()),
    cst.IsNot: ("not", ast.IsNot()),
    cst.In: ("in", ast.In()),
    cst.NotIn: ("in", ast.NotIn()),
}
