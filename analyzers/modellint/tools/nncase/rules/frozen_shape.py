import ast

from modellint.findings import Fix
from modellint.interpreter.where import spanning
from modellint.lint.editor import Editor
from modellint.lint.evidence import line_of
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.nncase.calls import Buckets


class BucketOnFrozenShape(Rule[Buckets]):
    """nncase buckets a dimension that onnxsim has frozen.

    ## Why

    `overwrite_input_shapes` replaces the symbolic dimensions of an input with numbers, so the name in
    `shape_bucket_range_info` no longer exists. nncase aborts the whole process with
    `Value cannot be null. (Parameter 'key')`. The number of segments has nothing to do with it.

    ## Example

    ```python
    # needs: nncase
    import nncase
    import onnxsim
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["frames", 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        slim, _ = onnxsim.simplify(scorer(), overwrite_input_shapes={"x": [8, 8]})  # breaks: nncase
        options = nncase.CompileOptions()
        options.shape_bucket_enable = True
        options.shape_bucket_range_info = {"frames": [1, 8]}
        compiler = nncase.Compiler(options)
        compiler.import_onnx(slim.SerializeToString(), nncase.ImportOptions())
        compiler.compile()
    ```

    ## Use instead

    ```python
    # needs: nncase
    import nncase
    import onnxsim
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["frames", 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        slim, _ = onnxsim.simplify(scorer(), test_input_shapes={"x": [8, 8]})
        options = nncase.CompileOptions()
        options.shape_bucket_enable = True
        options.shape_bucket_range_info = {"frames": [1, 8]}
        compiler = nncase.Compiler(options)
        compiler.import_onnx(slim.SerializeToString(), nncase.ImportOptions())
        compiler.compile()
    ```

    ## Fix

    Unsafe: `test_input_shapes` gives onnxsim the shapes for its check only. The simplified model stays dynamic.
    """

    code = "ML801"
    name = "bucket-on-frozen-shape"
    targets = ("nncase",)
    fact = Buckets

    def check(self, fact: Buckets, run: Run) -> Report | None:
        model, ranges, left = fact.model, fact.ranges.value, fact.dimensions
        if model is None or model.freeze is None or ranges == {}:
            return None
        before = {name for names in (model.inputs or {}).values() for name in names}
        wanted = [str(name) for name in ranges] if isinstance(ranges, dict) else [] if left else sorted(before)
        lost = [name for name in wanted if name not in (left or ()) and (model.inputs is None or name in before)]
        if not lost and (isinstance(ranges, dict) or model.inputs is not None):
            return None
        what = f"`{lost[0]}`" if lost else "the dimension to bucket"
        doubt = "" if left is not None else " Another input that keeps it dynamic would prevent that."
        causes = [(fact.ranges.where or fact.where, "the ranges to bucket"), (fact.where, "compiled here")]
        return Report(
            f'nncase aborts with "Value cannot be null": this makes {what} a fixed size before shape bucketing.{doubt}',
            model.freeze.where,
            causes,
            "pass these shapes as `test_input_shapes`, or turn bucketing off",
            possible=left is None,
            trail=f"compiled at {line_of(fact.where, run)}",
        )

    def fix(self, fact: Buckets, run: Run, editor: Editor) -> Fix | None:
        keyword, call = [*editor.where.enclosing(), None, None][:2]
        if not isinstance(keyword, ast.keyword) or not isinstance(call, ast.Call) or keyword.arg is None:
            return None
        if any(other.arg == "test_input_shapes" for other in call.keywords):
            editor.replace(keyword.value, "None")
        else:
            editor.replace(spanning(keyword.col_offset, keyword.col_offset + len(keyword.arg)), "test_input_shapes")
        return editor.unsafe("use `test_input_shapes` (the simplified model keeps its dynamic dimensions)")
