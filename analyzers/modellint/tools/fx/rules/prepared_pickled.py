from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.aftermath import PreparedPickled
from modellint.tools.tracing.fixes.wrapping import model_argument


class PickledAfterPrepare(Rule[PreparedPickled]):
    """A model is pickled after FX quantization has prepared it.

    ## Why

    `prepare_fx`, `prepare_qat_fx` and MQBench attach a `qconfig` that holds a local function, to the prepared model and
    to the float model that they were given: `AttributeError: Can't pickle local object
    '_add_module_to_qconfig_obs_ctr.<locals>.get_factory_kwargs_based_on_module_device'`. What `convert_fx` returns
    pickles again.

    ## Example

    ```python
    import io

    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qat_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_qat_fx

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        prepared = prepare_qat_fx(Tagger(), get_default_qat_qconfig_mapping(), (torch.randn(2, 4),))
        torch.save(prepared, io.BytesIO())  # breaks: pickle
    ```

    ## Use instead

    ```python
    import io

    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qat_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_qat_fx

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        prepared = prepare_qat_fx(Tagger(), get_default_qat_qconfig_mapping(), (torch.randn(2, 4),))
        torch.save(prepared.state_dict(), io.BytesIO())
    ```

    ## Fix

    Unsafe, when it is the float model that is saved: a deep copy is prepared instead. Training the prepared model
    then no longer changes the float model's weights.
    """

    code = "ML823"
    name = "pickled-after-prepare"
    targets = ("pickle",)
    fact = PreparedPickled

    def check(self, fact: PreparedPickled, run: Run) -> Report | None:
        where = "on the float model too" if fact.is_float else "in the prepared model"
        return Report(
            f"Pickling raises AttributeError: `{fact.tool}` left a qconfig with a local function {where}.",
            causes=[(fact.prepared, "prepared here")],
            advice="save `state_dict()`, or " + ("prepare a deep copy" if fact.is_float else "save after converting"),
        )

    def fix(self, fact: PreparedPickled, run: Run, editor: Editor) -> Fix | None:
        if not fact.is_float:
            return None
        argument = model_argument(fact.prepared)
        editor.replace(
            argument, f"{editor.name_for('copy.deepcopy')}({one_line(argument.piece.text_of(argument.node))})"
        )
        return editor.unsafe("prepare a deep copy (training it no longer changes the float model)")
