"""Whether `torch.cond` can stand for a branch under Dynamo."""

from modellint.interpreter import Machine, Where
from modellint.tools.dynamo import table
from modellint.tools.tracing import sides


def aliases(vm: Machine, test: Where) -> tuple[bool, ...]:
    return sides.aliases(vm, test, lambda name: bool(table.refusal(name)) or name in table.DATA_SIZED)
