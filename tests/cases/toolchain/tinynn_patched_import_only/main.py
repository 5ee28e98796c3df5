"""import_patcher wraps the import, but the builtin is stored at construction."""
# needs: tinynn
import torch
from tinynn.graph.tracer import import_patcher, model_tracer, trace

with import_patcher():
    from mixer import Net


def scenario():
    try:
        with model_tracer():
            trace(Net(), torch.randn(2, 4))
    except SystemExit as stop:  # TinyNN logs the error, then quits with status 0
        raise RuntimeError("tracing was abandoned") from stop
