from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.nncase.calls import FIXED, Buckets
from modellint.tools.nncase.settings import closest, entry, nncase_report


class BucketDimensionMismatch(Rule[Buckets]):
    """The names for shape bucketing do not match the model's dynamic dimensions.

    ## Why

    Each symbolic dimension of the inputs must be in exactly one of `shape_bucket_range_info` and
    `shape_bucket_fix_var_map`. nncase aborts the process with `Value cannot be null. (Parameter 'key')` when a range
    has a name that the model lacks, or that is fixed as well, and with `Must Set Input For Var` when a dimension is in
    neither. An unknown name among the fixed ones is harmless.

    ## Example

    ```python
    # needs: nncase
    import nncase
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["frames", 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        options = nncase.CompileOptions()
        options.shape_bucket_enable = True
        options.shape_bucket_range_info = {"frame": [1, 8]}  # breaks: nncase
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
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["frames", 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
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

    Unsafe: a misspelt name is replaced by the dimension that it resembles.
    """

    code = "ML802"
    name = "bucket-dimension-mismatch"
    targets = ("nncase",)
    fact = Buckets

    def check(self, fact: Buckets, run: Run) -> Report | None:
        ranges, fixed, dimensions = fact.ranges.value, fact.fixed.value, fact.dimensions
        if not isinstance(ranges, dict) or not ranges:
            return None
        abort = 'nncase aborts with "Value cannot be null":'
        if both := [name for name in ranges if isinstance(fixed, dict) and name in fixed]:
            message = f"{abort} `{both[0]}` has both a range and a fixed size."
            report = nncase_report(message, fact, fact.fixed, run, "keep it in only one of the two maps")
            report.causes = [(fact.ranges.where, "its range") if fact.ranges.where else None, *report.causes]
            return report
        if dimensions is None or fact.model is None:
            return None
        if unknown := _unknown(fact):
            has = f"only {_listing(dimensions)}" if dimensions else "none"
            message = f"{abort} `{unknown[0]}` is no dynamic dimension of the model's inputs, which have {has}."
            report = nncase_report(message, fact, fact.ranges, run, "use the names that `dynamic_axes` gives")
        elif isinstance(fixed, dict) and (left := dimensions - {*ranges, *fixed}) and dimensions.issuperset(ranges):
            message = f'nncase aborts with "Must Set Input For Var": neither map has {_listing(left)}.'
            report = nncase_report(
                message, fact, fact.fixed if fact.fixed.where else fact.ranges, run, f"add it to `{FIXED}`"
            )
            report.causes = [(fact.ranges.where, "the ranges") if fact.ranges.where else None, *report.causes]
        else:
            return None
        report.causes = [(fact.model.where, "the model is made here"), *report.causes]
        return report

    def fix(self, fact: Buckets, run: Run, editor: Editor) -> Fix | None:
        if not isinstance(fact.fixed.value, dict) or editor.where is not fact.ranges.where:
            return None
        free = (fact.dimensions or set()) - {*fact.ranges.value, *fact.fixed.value}
        for name in _unknown(fact)[:1]:
            if meant := closest(name, free):
                editor.replace(entry(fact.ranges.where, name)[0], f'"{meant}"')
                return editor.unsafe(f"bucket `{meant}`")
        return None


def _unknown(fact: Buckets) -> list[str]:
    """The names with a range that no input ever had. One that was frozen is another rule's."""
    inputs = fact.model.inputs if fact.model else None
    return [
        str(name)
        for name in fact.ranges.value
        if inputs is not None and not any(name in its for its in inputs.values())
    ]


def _listing(names: set[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))
