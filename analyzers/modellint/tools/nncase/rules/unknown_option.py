import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.nncase.calls import OPTIONS, OptionRead
from modellint.tools.nncase.settings import closest


class UnknownOption(Rule[OptionRead]):
    """An attribute that nncase does not know is set on its options.

    ## Why

    `CompileOptions` and `PTQTensorOptions` are plain Python objects. They take any attribute, and nncase reads only
    its own, so a misspelt option keeps its default without a word. The same goes for an option on the wrong one of
    the two objects, such as `quant_type` on `CompileOptions`.

    ## Example

    ```python
    # needs: nncase
    import os

    import nncase
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4, 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        options = nncase.CompileOptions()
        options.dump_ir = True
        options.dumpdir = "dumps"  # breaks: nncase
        compiler = nncase.Compiler(options)
        compiler.import_onnx(scorer().SerializeToString(), nncase.ImportOptions())
        compiler.compile()
        assert os.path.isdir("dumps")
    ```

    ## Use instead

    ```python
    # needs: nncase
    import os

    import nncase
    from onnx import TensorProto, helper

    def scorer():
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4, 8]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "scorer", [x], [y])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

    def scenario():
        options = nncase.CompileOptions()
        options.dump_ir = True
        options.dump_dir = "dumps"
        compiler = nncase.Compiler(options)
        compiler.import_onnx(scorer().SerializeToString(), nncase.ImportOptions())
        compiler.compile()
        assert os.path.isdir("dumps")
    ```

    ## Fix

    Unsafe: the option that the name resembles, which then takes effect.
    """

    code = "ML806"
    name = "unknown-option"
    targets = ("nncase",)
    fact = OptionRead

    def check(self, fact: OptionRead, run: Run) -> Report | None:
        if fact.name in OPTIONS[fact.cls] or not fact.name.isidentifier() or fact.name.startswith("_"):
            return None
        other = next((cls for cls, names in OPTIONS.items() if fact.name in names), None)
        meant = closest(fact.name, OPTIONS[fact.cls])
        return Report(
            f"nncase ignores this: `{fact.name}` is no option of `{fact.cls}`.",
            causes=[(fact.reader, "the options are read here")],
            advice=f"set it on `{other}`" if other else f"use `{meant}`" if meant else "remove it",
            silent=True,
            possible=not (other or meant),
        )

    def fix(self, fact: OptionRead, run: Run, editor: Editor) -> Fix | None:
        meant = closest(fact.name, OPTIONS[fact.cls])
        is_misplaced = any(fact.name in names for names in OPTIONS.values())
        match editor.where.node:
            case ast.Assign(targets=[ast.Attribute(value=owner) as target]) if meant and not is_misplaced:
                editor.replace(target, f"{editor.text(owner)}.{meant}")
                return editor.unsafe(f"set `{meant}` (it then takes effect)")
        return None
