"""What Dynamo does with a call of a described name. table.json is generated from torch; the rows here are measured."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from modellint.interpreter import Plain
from modellint.interpreter.described import each, returns
from modellint.tools.dynamo.facts import Cause, Reason

OUTSIDE = "move it out of the compiled code"
KEEP_TENSOR = "keep it a tensor"
UNLESS_COMPILING = "move it out of `forward`, or put it under `if not torch.compiler.is_compiling():`"
FIXED_SIZE = "keep the size fixed, and choose with a mask or `torch.where`"
RECURRENT = ("torch.nn.RNN", "torch.nn.LSTM", "torch.nn.GRU")
OLD_REDUCTIONS = {
    **dict.fromkeys(each("torch.nn", "L1Loss MSELoss KLDivLoss SmoothL1Loss SoftMarginLoss"), (1, 2)),
    **dict.fromkeys(each("torch.nn", "BCELoss BCEWithLogitsLoss"), (2, 3)),
    "torch.nn.NLLLoss": (2, 4),
}
"""The positions of `size_average` and `reduce`, after `self`."""
LOCKS = ("threading.Lock", "threading.RLock", "threading.Semaphore", "threading.Condition", "builtins.open")
MESSAGES = frozenset(
    each("logging", "debug info warning warn error critical exception log")
    + each("sys", "stdout.write stderr.write stdout.flush")
) | {"builtins.print", "warnings.warn", "pprint.pprint"}
DRAWS = frozenset(each("random", "random uniform randint randrange"))
"""Dynamo makes these inputs of the graph."""
NUMPY_DRAWS = {
    "rand": 0,
    "randn": 0,
    "random": 0,
    "random_sample": 0,
    "uniform": 2,
    "normal": 2,
    "randint": 2,
    "choice": 1,
}
"""The position of `size`. Without one these draw a tensor, and take the number out."""
NUMPY_REDUCTIONS = frozenset(each("numpy", "prod sum"))
NUMPY_NUMBERS = NUMPY_REDUCTIONS | {*each("numpy", "lcm gcd sqrt ceil floor rint round log log2 log10 exp")}
DATA_SIZED = frozenset(
    name
    for space in ("torch", "torch.Tensor")
    for name in each(space, "nonzero argwhere masked_select unique unique_consecutive bincount")
) | {*each("numpy", "nonzero argwhere unique flatnonzero bincount"), "torch.ops.torchvision.nms"}
SYMBOLIC_MATH = frozenset(each("math", "sqrt floor ceil trunc sin cos tan sinh cosh tanh asin acos atan log2"))
SYMBOLIC_SIZES = frozenset(
    """zeros ones empty full rand randn new_zeros new_ones new_empty new_full arange randperm eye view reshape repeat
    expand topk narrow interpolate multinomial tensor_split""".split()  # noqa: SIM905
)
"""Once numbers are captured, these take a tensor for a size. The other operators still refuse it."""
_AXES = ("dim", "dims", "dim0", "dim1", "start_dim", "end_dim")

returns(Plain, *each("logging.Logger", "isEnabledFor getEffectiveLevel setLevel"))


def _untraced(names: list[str], advice: str = OUTSIDE, code: str = "ML423") -> dict[str, Reason]:
    def shown(name: str) -> str:
        return name.removeprefix("builtins.").removeprefix("torch.Tensor.").removeprefix("modellint.Layer.")

    return {name: Reason(Cause.CALL, f"it cannot trace `{shown(name)}`", advice, code) for name in names}


def _reads_values(names: list[str], advice: str, code: str = "ML423") -> dict[str, Reason]:
    return {
        name: Reason(Cause.CALL, f"`{name.rpartition('.')[2]}` reads tensor values in Python", advice, code)
        for name in names
    }


REFUSED: dict[str, Reason] = {
    **_untraced(each("builtins", "open dir input breakpoint")),
    **_untraced(each("os", "getpid getcwd listdir makedirs mkdir remove system urandom path.exists path.isfile")),
    **_untraced(["json.dumps", "json.dump", "datetime.datetime.now", "logging.getLogger", "uuid.uuid4"]),
    **_untraced(each("torch", "Generator get_num_threads initial_seed is_inference_mode_enabled random.fork_rng")),
    **_untraced(["torch.backends.cudnn.flags", "torch.nested.nested_tensor"]),
    **_untraced(each("torch.Tensor", "resize_ resize_as_"), "make a new tensor of the right size"),
    **_untraced(each("torch.Tensor", "apply_ storage storage_offset share_memory_ retain_grad")),
    **_untraced(each("modellint.Layer", "requires_grad_ register_forward_hook")),
    **_untraced(["torch.nn.Module.state_dict"]),
    **_untraced(["torch.Tensor.random_"], "use `torch.randint`"),
    **_untraced(["torch.Tensor.to_sparse", "torch.sparse_coo_tensor"], "use a dense tensor, or `index_add`"),
    **_untraced(["torch.autograd.Variable"], "use the tensor as it is"),
    **_untraced(["torch.jit.isinstance"], "use `isinstance`"),
    **_untraced(["torch.utils.checkpoint.checkpoint_sequential"], "call `checkpoint` on each part"),
    **_untraced(each("torch.nn.utils.rnn", "pack_padded_sequence pad_packed_sequence"), "keep it padded, with a mask"),
    **_reads_values(each("torch", "equal allclose Tensor.equal Tensor.allclose"), "compare with `==` or `isclose`"),
    **_reads_values(each("torch", "cov corrcoef linalg.lstsq is_nonzero Tensor.is_nonzero"), OUTSIDE),
    **_reads_values(["torch.nn.init.trunc_normal_"], OUTSIDE),
    **_reads_values(each("torch.nn.functional", "ctc_loss gaussian_nll_loss"), "compute this loss outside"),
}
AUTOGRAD = _untraced(
    ["torch.Tensor.backward", "torch.autograd.grad"], f"{OUTSIDE}, or set `torch._dynamo.config.trace_autograd_ops`"
)


@cache
def _table() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(files("modellint.tools.dynamo").joinpath("table.json").read_text("utf-8"))
    return table


def default_of(switch: str) -> Any:
    return _table()["switches"].get(switch)


@cache
def _listed(section: str) -> frozenset[str]:
    return frozenset(name for space, lines in _table()[section].items() for name in each(space, " ".join(lines)))


@cache
def refusal(name: str) -> Reason | None:
    """Why no call of it can be traced."""
    if name in REFUSED:
        return REFUSED[name]
    package = name.partition(".")[0]
    if name in MESSAGES or name.startswith("logging.Logger."):
        what = "a logger" if package == "logging" else f"`{name.removeprefix('builtins.')}`"
        return Reason(Cause.MESSAGE, f"{what} cannot be part of a graph", UNLESS_COMPILING, "ML417")
    if name in _listed("skipped"):
        return _untraced([name], code="ML417" if package == "time" else "ML423")[name]
    if name in _listed("untraced_numpy"):
        return Reason(Cause.CALL, f"it has no translation of `{name}`", "use a torch function")
    if package == "cv2" or package in " ".join(_table()["skipped_packages"]).split():
        return Reason(Cause.CALL, f"it does not trace the package `{package}`", OUTSIDE)
    return None


@cache
def integer_parameters(operator: str) -> frozenset[str]:
    """Those that need a Python number: by name, by position, and `*` where sizes may be given one by one."""
    extra = {"arange": "0 1 2 start end step", "interpolate": "1 size", "tensor_split": "1"}
    rows = _table()["integer_parameters"].items()
    found = extra.get(operator) or next((row for row, names in rows if operator in names.split()), "")
    return frozenset(found.split())


@cache
def takes_only_axes(operator: str) -> bool:
    return all(word.isdigit() or word == "*" or word in _AXES for word in integer_parameters(operator))
