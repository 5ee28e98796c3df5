"""Which tools a failure passed through."""

import re

from modellint.explain.frames import is_foreign
from modellint.explain.tracebacks import Failure

# The targets, the files of their frames, and what gives them away in the error or in the last line of source.
_SIGNS = (
    ("onnx export trace", r"torch/onnx/|onnxscript/", r"torch\.onnx"),
    ("onnx", r"onnxruntime/|/onnx/checker", r"ONNXRuntimeError"),
    ("export", r"torch/_?export/", r"Constraints violated|GuardOnDataDependent|Guard failed|torch\.export\b"),
    ("compile", r"torch/_dynamo/(?!eval_frame|external_utils)|torch/_inductor/", r"from user code:|_orig_mod\b"),
    (
        "fx",
        r"torch/fx/(_symbolic_trace|proxy|graph_module)|/quantize_fx|<eval_with_key>",
        r"\bProxy\b|TraceError|prepare_\w*fx",
    ),
    ("trace", r"torch/jit/_trace", r"TracerWarning|jit\.trace"),
    ("script", r"torch/jit/(_script|_recursive|frontend|annotations)", r"TorchScript|jit\.script"),
    ("script trace", r"torch/jit/_(freeze|serialization)", r"TorchScript interpreter|forward\(\) (Expected|expected)"),
    ("to-static", r"paddle/jit/", r"In transformed code|static graph mode|TranslatedLayer"),
    ("deepcopy", r"/copy\.py", r"\bdeepcopy\b"),
    ("pickle", r"/pickle\.py|torch/serialization|multiprocessing/|paddle/framework/io", r"[Pp]ickl[ei]"),
    ("tinynn", r"/tinynn/", r"(?!)"),
    ("ppq", r"/ppq/", r"\bPPQ\b"),
    ("nncase", r"/nncase/", r"[Nn]ncase"),
)
COPYING = frozenset(("pickle", "deepcopy"))
_BUILT_ON = {"export": ("compile", "fx"), "compile": ("fx",)}
_OF_THE_MACHINE = re.compile(
    r"(ModuleNotFound|FileNotFound|OS|IO|Connection\w*|Timeout|\w*Memory|Syntax|ChildFailed)Error|KeyboardInterrupt"
    r"|.*\bout of memory"
)


def tools_in(failure: Failure) -> list[str]:
    """The outermost first."""
    found = [target for raised in failure for frame in raised.frames for target in tools_at(frame.path)]
    own = [frame.source for raised in failure for frame in raised.frames if not is_foreign(frame)]
    words = "\n".join([*(raised.text for raised in failure), *own[-1:]])
    found += [target for targets, _, sign in _SIGNS if re.search(sign, words) for target in targets.split()]
    hidden = {inner for outer in found for inner in _BUILT_ON.get(outer, ())} - set(found[:1])
    return [target for target in dict.fromkeys(found) if target not in hidden]


def tools_at(path: str) -> list[str]:
    path = path.replace("\\", "/")
    return next((targets.split() for targets, files, _ in _SIGNS if re.search(files, path)), [])


def is_of_the_machine(failure: Failure) -> bool:
    """A missing file or a full GPU says nothing about the line that happened to be running."""
    return bool(_OF_THE_MACHINE.match(failure[-1].headline))
