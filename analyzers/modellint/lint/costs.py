"""What it costs to bring a name into a model. Every fix that writes one of these is unsafe, and says so alike."""

_SYMBOLIC = "FX and TorchScript may not take it"
COSTS = {
    "torch.cond": "it compiles even in eager mode, and FX and jit.trace refuse it",
    "torch.where": "both sides run, so a NaN on the unused side reaches the gradients",
    "torch.narrow": "it raises where a slice would have stopped at the end",
    "torch._assert_async": "on a GPU a failure ends the CUDA context",
    "torch._check": "TorchScript cannot compile it",
    **{f"torch.sym_{name}": _SYMBOLIC for name in ("int", "float", "min", "max")},
}
