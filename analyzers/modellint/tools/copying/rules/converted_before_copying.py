import ast

from modellint.findings import Fix
from modellint.interpreter import External, Instance, Where
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import SCRIPT_MODULE, Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.scopes import all_reads, assigned_attribute, local_names, locals_used, own_method
from modellint.tools.copying.rules.base import CopyingRule
from modellint.tools.tracing.script_functions import ScriptFunction


class ConvertedBeforeCopying(CopyingRule):
    """The model, or a part of it, is pickled or copied after a tool has converted it.

    ## Why

    Conversions leave objects in a model that have no saved form. Eager quantization's `prepare` and `prepare_qat` add
    a local function to each `qconfig`: `AttributeError: Can't pickle local object
    '_add_module_to_qconfig_obs_ctr.<locals>...'`. A scripted or traced module does not pickle, and a scripted
    function can be neither pickled nor copied: `PickleError: ScriptFunction cannot be pickled`. The message names the
    conversion and its exception.

    ## Example

    ```python
    import io

    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = Net()
        model.qconfig = torch.ao.quantization.get_default_qat_qconfig()
        prepared = torch.ao.quantization.prepare_qat(model)  # breaks: pickle
        torch.save(prepared, io.BytesIO())
    ```

    ## Use instead

    ```python
    import io

    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = Net()
        model.qconfig = torch.ao.quantization.get_default_qat_qconfig()
        prepared = torch.ao.quantization.prepare_qat(model)
        torch.save(prepared.state_dict(), io.BytesIO())
    ```

    ## Fix

    Both unsafe. `torch.save` of a TorchScript module becomes `torch.jit.save`. A scripted function that a
    constructor takes from a global is called by that name, and the attribute goes.
    """

    code = "ML317"
    name = "converted-before-copying"
    targets = ("pickle", "deepcopy")
    sort = Sort.CONVERTED

    def describe(self, fact: Obstacle, run: Run) -> Report:
        report = super().describe(fact, run)
        report.advice = fact.detail
        return report

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        store, conversion = fact.step.store, run.conversion
        is_scripted = isinstance(fact.value, Instance) and fact.value.cls == External(SCRIPT_MODULE)
        if fact.step.parent is None and is_scripted and conversion and conversion.tool == "torch.save":
            return _save_as_archive(conversion.where, editor)
        if store is None or not isinstance(fact.value, ScriptFunction):
            return None
        (name, value), (_, method) = assigned_attribute(store), own_method(store)
        if not isinstance(value, ast.Name) or locals_used(store.at(value)) or store.node not in method.body:
            return None
        for use, parent in all_reads(store):
            if not isinstance(parent, ast.Call) or value.id in local_names(use):
                return None
            editor.replace(use, value.id)
        editor.remove(store)
        return editor.unsafe(f"call `{value.id}` directly (same outputs, but the attribute `{name}` is gone)")


def _save_as_archive(call: Where, editor: Editor) -> Fix | None:
    match call.node:
        case ast.Call(func=function, args=[ast.Name() | ast.Call() | ast.Attribute(), _], keywords=[]):
            editor.replace(call.at(function), editor.name_for("torch.jit.save"))
            return editor.unsafe("use `torch.jit.save` (the file must then be read with `torch.jit.load`)")
    return None
