"""Deep copies of the root's inputs. Each is a node of a copied graph, with the name of the original."""

from modellint.interpreter import Where
from modellint.models.tensors import Tensor
from modellint.tools.tracing.limits import DEEP_COPY
from modellint.tools.tracing.mode import RefusedCall


class InputCopies:
    """One works unless it leads an operation, which then goes into its own graph, or a namesake is freed before it."""

    def __init__(self) -> None:
        self.in_leaf = False
        """A leaf's call always goes into the real graph."""
        self._copies: dict[Tensor, tuple[Tensor, Where]] = {}
        self._last_uses: dict[Tensor, object] = {}
        self._leading: set[Tensor] = set()

    def copy(self, original: Tensor, where: Where) -> Tensor:
        twin = original.fresh()
        self._copies[twin] = (original, where)
        return twin

    def used(self, operands: list[Tensor]) -> None:
        self._last_uses.update(dict.fromkeys(operands, object()))
        if operands and operands[0] in self._copies and not self.in_leaf:
            self._leading.add(operands[0])

    def facts(self) -> list[RefusedCall]:
        found = []
        for twin, (original, where) in self._copies.items():
            namesakes = [original, *(other for other, (source, _) in self._copies.items() if source is original)]
            if twin in self._leading or len({self._last_uses.get(one) for one in namesakes} - {None}) > 1:
                found.append(RefusedCall(where, DEEP_COPY))
        return found
