import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.nncase.calls import Calibration


class CalibrationCountMismatch(Rule[Calibration]):
    """`samples_count` differs from the number of calibration samples.

    ## Why

    nncase does not count the samples itself, and the default is 5. It aborts the process with
    `Dataset count 3 not equals to params count 1 * samples count 5`.

    ## Example

    ```python
    # needs: nncase
    import nncase
    import numpy as np
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4, 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        options = nncase.CompileOptions()
        compiler = nncase.Compiler(options)
        compiler.import_onnx(scorer().SerializeToString(), nncase.ImportOptions())
        ptq = nncase.PTQTensorOptions()
        ptq.samples_count = 4  # breaks: nncase
        ptq.set_tensor_data([[np.ones((4, 8), np.float32) for _ in range(3)]])
        compiler.use_ptq(ptq)
    ```

    ## Use instead

    ```python
    # needs: nncase
    import nncase
    import numpy as np
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4, 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        options = nncase.CompileOptions()
        compiler = nncase.Compiler(options)
        compiler.import_onnx(scorer().SerializeToString(), nncase.ImportOptions())
        ptq = nncase.PTQTensorOptions()
        ptq.samples_count = 3
        ptq.set_tensor_data([[np.ones((4, 8), np.float32) for _ in range(3)]])
        compiler.use_ptq(ptq)
    ```

    ## Fix

    Unsafe: `samples_count` is set to the number of samples.
    """

    code = "ML808"
    name = "calibration-count-mismatch"
    targets = ("nncase",)
    fact = Calibration

    def check(self, fact: Calibration, run: Run) -> Report | None:
        count = fact.count.value
        if not isinstance(count, int) or fact.samples in (0, count):
            return None
        default = "" if fact.count.where else " by default"
        return Report(
            f"nncase aborts: it is given {fact.samples} samples, and `samples_count` is {count}{default}.",
            fact.count.where or fact.given,
            [(fact.given, "the samples"), (fact.where, "the options are read here")],
            "set `samples_count` to the number of samples",
        )

    def fix(self, fact: Calibration, run: Run, editor: Editor) -> Fix | None:
        match editor.where.node:
            case ast.Assign(value=ast.Constant() as value):
                editor.replace(value, str(fact.samples))
            case ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr="set_tensor_data")):
                editor.insert_before(editor.where.statement(), f"{owner}.samples_count = {fact.samples}")
            case _:
                return None
        return editor.unsafe(f"set `samples_count` to {fact.samples} (all samples are then used)")
