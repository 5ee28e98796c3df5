"""OpenMMLab picks its base classes by asking whether torch is really Parrots, another framework. It is not."""

from modellint.interpreter import FALSE, Machine, Plain, Value, constant
from modellint.interpreter.described import REPLACED, VALUES, alias

VERSION = "mmengine.TORCH_VERSION"


class _Version(Plain):
    __slots__ = ()

    def operate(self, vm: Machine, operator: str, other: Value | None, node: object, reflected: bool) -> Value | None:
        return FALSE if operator == "Eq" and constant(other) == "parrots" else None


alias(r"mm(?:engine|cv)\.[\w.]+\.TORCH_VERSION", VERSION)
REPLACED.add(VERSION)
VALUES[VERSION] = lambda: _Version(str)
