"""Which exception each use of a Proxy raises."""

from modellint.interpreter import Frame, Where
from modellint.models.tensors import Use
from modellint.tools.tracing.handlers import handler_of

_RAISED = {
    **dict.fromkeys((Use.BRANCH, Use.EXTREME, Use.ITERATE, Use.STAR), ("TraceError", "ValueError")),
    **dict.fromkeys((Use.LENGTH, Use.EINOPS), ("RuntimeError",)),
    **dict.fromkeys((Use.RANGE, Use.NUMBER, Use.SET_ITEM, Use.SIZE_ARGUMENT, Use.SLICE_BOUND), ("TypeError",)),
}


def handler_for(use: Use, where: Where, outside: Frame) -> Where | None:
    """What swallows the exception that this use of a Proxy raises, short of the frame that calls the tracer."""
    return handler_of(_RAISED[use], where, outside) if use in _RAISED else None
