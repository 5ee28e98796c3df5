import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.nncase.calls import Buckets
from modellint.tools.nncase.settings import assigned, nncase_report


class TooFewSegments(Rule[Buckets]):
    """Shape bucketing has fewer than two segments.

    ## Why

    nncase aborts the process with `SegmentsCount should >= 2`. There is no upper limit.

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
        options.shape_bucket_range_info = {"frames": [1, 8]}
        options.shape_bucket_segments_count = 1  # breaks: nncase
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
        options.shape_bucket_segments_count = 2
        compiler = nncase.Compiler(options)
        compiler.import_onnx(scorer().SerializeToString(), nncase.ImportOptions())
        compiler.compile()
    ```

    ## Fix

    Unsafe: two segments.
    """

    code = "ML804"
    name = "too-few-segments"
    targets = ("nncase",)
    fact = Buckets

    def check(self, fact: Buckets, run: Run) -> Report | None:
        count = fact.segments.value
        if not isinstance(count, int) or count >= 2:
            return None
        message = f"nncase aborts: shape bucketing needs at least 2 segments, and this gives {count}."
        return nncase_report(message, fact, fact.segments, run, "use 2 or more, or compile a static model")

    def fix(self, fact: Buckets, run: Run, editor: Editor) -> Fix | None:
        value = assigned(editor.where)
        if not isinstance(value, ast.Constant):
            return None
        editor.replace(value, "2")
        return editor.unsafe("use 2 segments (the model is compiled for two sizes)")
