import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.evidence import line_of
from modellint.lint.queries import targets_of
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import root_name, uses
from modellint.tools.nncase.calls import OptionChanged
from modellint.tools.nncase.settings import assigned


class OptionSetTooLate(Rule[OptionChanged]):
    """An nncase option is set after the compiler has read it.

    ## Why

    `nncase.Compiler(options)` and `use_ptq(options)` copy the values at once. Later changes are ignored without a word.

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
        compiler = nncase.Compiler(options)
        options.dump_dir = "dumps"  # breaks: nncase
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

    Unsafe: an assignment that needs nothing from the lines in between moves up, and then takes effect.
    """

    code = "ML807"
    name = "option-set-too-late"
    targets = ("nncase",)
    fact = OptionChanged

    def check(self, fact: OptionChanged, run: Run) -> Report | None:
        return Report(
            f"nncase ignores this `{fact.name}`: it has already copied the options.",
            causes=[(fact.reader, "the options are copied here")],
            advice=f"set it before {line_of(fact.reader, run)}",
            silent=True,
        )

    def fix(self, fact: OptionChanged, run: Run, editor: Editor) -> Fix | None:
        late, reader = editor.where, fact.reader.at(fact.reader.statement())
        try:
            ast.literal_eval(assigned(late))
        except (ValueError, TypeError):
            return None
        owner = root_name(targets_of(late.node)[0])
        same_block = late.enclosing()[:1] == reader.enclosing()[:1] and late.frame.function is reader.frame.function
        if not same_block or not uses(reader.node, owner):
            return None
        editor.insert_before(reader, one_line(editor.text(late.node)))
        editor.remove(late)
        return editor.unsafe("move the assignment up (it then takes effect)")
