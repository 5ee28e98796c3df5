import ast
from typing import Any

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.nncase.calls import RANGES, Buckets, OptionRead
from modellint.tools.nncase.settings import entry, nncase_report


class InvalidBucketRange(Rule[Buckets | OptionRead]):
    """A range for shape bucketing is missing or impossible.

    ## Why

    | `shape_bucket_range_info` | nncase |
    |---|---|
    | empty | aborts: `Sequence contains no elements` |
    | a range that is not `[min, max]` | `TypeError`, even with bucketing off |
    | a single range whose minimum is above 1 | aborts: `Index was outside the bounds of the array` |
    | a single range whose minimum is negative, or above its maximum | aborts |
    | a single range from 0 | compiles, and the output is one step too short |

    The limits matter once the model has an operation to bucket, such as a matrix product.
    A range may well have fewer values than there are segments.

    ## Example

    ```python
    # needs: nncase
    import nncase
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "frames", 8]) for name in "xy")
        weight = helper.make_tensor("w", TensorProto.FLOAT, [8, 8], range(64))
        graph = helper.make_graph([helper.make_node("MatMul", ["x", "w"], ["y"])], "scorer", [x], [y], [weight])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        options = nncase.CompileOptions()
        options.shape_bucket_enable = True
        options.shape_bucket_range_info = {"frames": [2, 8]}  # breaks: nncase
        compiler = nncase.Compiler(options)
        compiler.import_onnx(scorer().SerializeToString(), nncase.ImportOptions())
        compiler.compile()
    ```

    ## Use instead

    ```python
    # needs: nncase
    import nncase
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "frames", 8]) for name in "xy")
        weight = helper.make_tensor("w", TensorProto.FLOAT, [8, 8], range(64))
        graph = helper.make_graph([helper.make_node("MatMul", ["x", "w"], ["y"])], "scorer", [x], [y], [weight])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        options = nncase.CompileOptions()
        options.shape_bucket_enable = True
        options.shape_bucket_range_info = {"frames": [1, 8]}
        compiler = nncase.Compiler(options)
        compiler.import_onnx(scorer().SerializeToString(), nncase.ImportOptions())
        compiler.compile()
    ```

    ## Fix

    Unsafe: the range starts at 1, which also moves the limits of the segments.
    """

    code = "ML803"
    name = "invalid-bucket-range"
    targets = ("nncase",)
    fact = (Buckets, OptionRead)

    def check(self, fact: Buckets | OptionRead, run: Run) -> Report | None:
        if isinstance(fact, OptionRead):
            return _check_lengths(fact)
        if fact.ranges.value == {}:
            message = 'nncase aborts with "Sequence contains no elements": bucketing is on, and no range is given.'
            return nncase_report(message, fact, fact.ranges, run, f"fill `{RANGES}`, or turn bucketing off")
        single = _single(fact)
        if single is None:
            return None
        name, low, high = single
        if isinstance(high, int) and low > high:
            message = f"nncase aborts: the range of `{name}` runs from {low} down to {high}."
        elif low == 0:
            message = f"The compiled model's output is one step too short: the range of `{name}` starts at 0."
        elif low != 1:
            message = f"nncase aborts: a single range must start at 1, and that of `{name}` starts at {low}."
        else:
            return None
        report = nncase_report(message, fact, fact.ranges, run, "give it as `[1, largest size]`")
        report.silent = low == 0
        return report

    def fix(self, fact: Buckets | OptionRead, run: Run, editor: Editor) -> Fix | None:
        single = _single(fact) if isinstance(fact, Buckets) else None
        if single is None or not isinstance(fact, Buckets) or editor.where is not fact.ranges.where:
            return None
        name, low, high = single
        limits = entry(fact.ranges.where, name)[1]
        if not isinstance(limits, (ast.List, ast.Tuple)) or (isinstance(high, int) and high < max(low, 1)):
            return None
        editor.replace(limits.elts[0], "1")
        return editor.unsafe("start the range at 1 (the limits of the segments move)")


def _single(fact: Buckets) -> tuple[str, int, Any] | None:
    """With two ranges nncase accepts any limits."""
    ranges = list(fact.ranges.value.items()) if isinstance(fact.ranges.value, dict) else []
    match ranges:
        case [(name, [int(low), high])]:
            return name, low, high
    return None


def _check_lengths(fact: OptionRead) -> Report | None:
    for name, limits in fact.value.items() if fact.name == RANGES and isinstance(fact.value, dict) else ():
        if isinstance(limits, int) or (isinstance(limits, list) and len(limits) != 2):
            message = f"`nncase.Compiler` raises TypeError: the range of `{name}` is not `[min, max]`."
            return Report(message, causes=[(fact.reader, "the options are read here")], advice="give two numbers")
    return None
