"""TorchScript's static types. `ANY` is a type that was not worked out: it never causes a fault, but it is a gap."""

from typing import NamedTuple


class Type(NamedTuple):
    kind: str
    items: tuple["Type", ...] = ()

    def __str__(self) -> str:
        """The type as an annotation."""
        inner = ", ".join(map(str, self.items))
        if self.kind == "optional":
            return f"{inner} | None"
        return f"{self.kind}[{inner or '()'}]" if self.kind in CONTAINERS else self.kind

    @property
    def is_known(self) -> bool:
        return self.kind != "Any" and all(item.is_known for item in self.items)


CONTAINERS = ("list", "tuple", "dict")
ANY, TENSOR, INT, FLOAT, BOOL, STR, NONE = map(Type, ("Any", "Tensor", "int", "float", "bool", "str", "None"))
DEVICE = Type("torch.device")
DTYPE = Type("torch.dtype")
NUMBER = Type("number")
"""An int or a float, which is known only when it runs. `item()` gives one."""
RANGE, SLICE = Type("range"), Type("slice")
NUMBERS = (INT, FLOAT, BOOL)
_CONSTANTS = {bool: BOOL, int: INT, float: FLOAT, str: STR, type(None): NONE}


def list_of(item: Type) -> Type:
    return Type("list", (item,))


def optional(item: Type) -> Type:
    return item if item.kind in ("optional", "None", "Any") else Type("optional", (item,))


def present(found: Type) -> Type:
    """The type once None is ruled out."""
    return found.items[0] if found.kind == "optional" else found


def of_constant(value: object) -> Type:
    if isinstance(value, tuple):
        return Type("tuple", tuple(map(of_constant, value)))
    return _CONSTANTS.get(type(value), ANY)


def element(container: Type) -> Type:
    """What a loop over a value of this type yields."""
    if container.kind in ("list", "dict"):
        return container.items[0]
    if container.kind == "tuple" and len(set(container.items)) == 1:
        return container.items[0]
    return container if container in (TENSOR, STR) else INT if container == RANGE else ANY


def _is_int(found: Type) -> bool:
    return found in (INT, DTYPE)  # A dtype is an int to TorchScript.


def unify(left: Type, right: Type) -> Type | None:
    """The type of a value that is one or the other, or None where TorchScript finds none."""
    if left == right:
        return left
    if ANY in (left, right):
        return ANY
    if _is_int(left) and _is_int(right):
        return INT
    if NUMBER in (left, right) and {left, right} <= {NUMBER, INT, FLOAT}:
        return NUMBER
    if NONE in (left, right):
        return optional(right if left == NONE else left)
    if "optional" in (left.kind, right.kind):
        inner = unify(present(left), present(right))
        return inner and optional(inner)
    if left.kind != right.kind or len(left.items) != len(right.items):
        return None
    items = [unify(*pair) for pair in zip(left.items, right.items)]
    return None if None in items else Type(left.kind, tuple(item for item in items if item))


def is_a(wanted: Type, given: Type) -> bool:
    """Whether a value has the wanted type with no conversion."""
    if ANY in (wanted, given) or wanted == given or (_is_int(wanted) and _is_int(given)):
        return True
    if wanted.kind == f"bare {given.kind}":
        return True
    if wanted == NUMBER:
        return given in (INT, FLOAT, DTYPE)
    if wanted.kind == "optional":
        return given == NONE or is_a(present(wanted), present(given))
    is_alike = wanted.kind == given.kind and len(wanted.items) == len(given.items)
    return is_alike and all(map(is_a, wanted.items, given.items))


def accepts(wanted: Type, given: Type) -> bool:
    """Whether a value may be passed, returned or assigned where `wanted` is declared, conversions included."""
    if is_a(wanted, given):
        return True
    if wanted.kind == "optional":
        return given == NONE or accepts(present(wanted), present(given))
    if (wanted in (INT, FLOAT) and given in (TENSOR, BOOL, NUMBER)) or (wanted == DEVICE and given == STR):
        return True
    if wanted.kind == "list" and given.kind == "tuple":
        return all(accepts(wanted.items[0], item) for item in given.items)
    if wanted.kind != given.kind or len(wanted.items) != len(given.items):
        return False
    return all(accepts(*pair) for pair in zip(wanted.items, given.items))
