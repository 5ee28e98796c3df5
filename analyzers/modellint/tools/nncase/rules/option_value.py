import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.nncase.calls import COMPILE_OPTIONS, PTQ_OPTIONS, OptionRead
from modellint.tools.nncase.settings import assigned, closest

_TYPES = ("uint8", "int8", "int16")
_CHOICES = {
    (PTQ_OPTIONS, "calibrate_method"): ("NoClip", "Kld"),
    (PTQ_OPTIONS, "finetune_weights_method"): ("NoFineTuneWeights", "UseSquant", "UseAdaRound"),
    (PTQ_OPTIONS, "quant_type"): _TYPES,
    (PTQ_OPTIONS, "w_quant_type"): _TYPES,
    (COMPILE_OPTIONS, "target"): ("cpu", "k230", "k510", "xpu"),
}


class InvalidOptionValue(Rule[OptionRead]):
    """An nncase option has a value that is not one of its choices.

    ## Why

    `use_ptq` raises `Exception: Unsupported Calibrate Method`, or the like, for `calibrate_method`, `quant_type`,
    `w_quant_type` and `finetune_weights_method`. An unknown `target` aborts the process. Case matters. Since plug-ins
    add targets, only another spelling of a known one is reported.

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
        ptq.calibrate_method = "no_clip"  # breaks: nncase
        ptq.set_tensor_data([[np.ones((4, 8), np.float32) for _ in range(5)]])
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
        ptq.calibrate_method = "NoClip"
        ptq.set_tensor_data([[np.ones((4, 8), np.float32) for _ in range(5)]])
        compiler.use_ptq(ptq)
    ```

    ## Fix

    Unsafe: the choice that differs only in case and underscores, if there is one.
    """

    code = "ML805"
    name = "invalid-option-value"
    targets = ("nncase",)
    fact = OptionRead

    def check(self, fact: OptionRead, run: Run) -> Report | None:
        choices = _CHOICES.get((fact.cls, fact.name))
        if choices is None or not isinstance(fact.value, str) or fact.value in choices:
            return None
        if fact.name == "target" and not closest(fact.value, choices, 1):
            return None
        return Report(
            f"nncase {'aborts' if fact.name == 'target' else 'raises'}: {fact.value!r} is no known `{fact.name}`.",
            causes=[(fact.reader, "the options are read here")],
            advice=f"use one of {', '.join(map(repr, choices))}",
        )

    def fix(self, fact: OptionRead, run: Run, editor: Editor) -> Fix | None:
        meant, value = closest(fact.value, _CHOICES[fact.cls, fact.name], 1), assigned(editor.where)
        if meant is None or not isinstance(value, ast.Constant):
            return None
        editor.replace(value, f'"{meant}"')
        return editor.unsafe(f"use {meant!r}")
