from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.onnx import facts, fixes


class OnnxTrainingMode(Rule[facts.TrainingMode]):
    """The model is exported to ONNX in training mode.

    ## Why

    The legacy exporter switches the model to eval mode by itself. The default one does not, and only warns. So a script
    that was right before torch 2.9 now writes a file that drops activations at random.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.drop = nn.Dropout()

        def forward(self, x):
            return self.drop(x)

    def scenario():
        model, x = Net(), torch.randn(2, 32)
        program = torch.onnx.export(model, (x,))  # breaks: onnx
        torch.testing.assert_close(program(x)[0], model.eval()(x))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.drop = nn.Dropout()

        def forward(self, x):
            return self.drop(x)

    def scenario():
        model, x = Net(), torch.randn(2, 32)
        program = torch.onnx.export(model.eval(), (x,))
        torch.testing.assert_close(program(x)[0], model.eval()(x))
    ```

    ## Fix

    Unsafe: the call gets `model.eval()`.
    """

    code = "ML533"
    name = "onnx-training-mode"
    targets = ("onnx",)
    fact = facts.TrainingMode

    def check(self, fact: facts.TrainingMode, run: Run) -> Report | None:
        message = f"The ONNX file runs `{fact.layer}` as in training: this exporter does not switch to eval mode."
        causes = [(fact.called, "it runs here")]
        return Report(message, causes=causes, advice="call `eval()` first", silent=True, possible=True)

    def fix(self, fact: facts.TrainingMode, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, fixes.in_eval_mode) if editor.where is fact.where else None
