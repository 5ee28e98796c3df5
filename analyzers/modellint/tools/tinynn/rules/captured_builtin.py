import ast

from modellint.findings import Fix
from modellint.interpreter import ANY, Where
from modellint.libraries.torch.names import short_name
from modellint.lint.activations import LAYERS
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import is_layer
from modellint.tools.tinynn.calls import BUILTIN_SINCE
from modellint.tools.tinynn.fixes.captures import call_directly, replace_installed, store_layer, wrap_in_function
from modellint.tools.tinynn.mode import LostBuiltin


class CapturedBuiltin(Rule[LostBuiltin]):
    """A C builtin such as `F.gelu` is captured before TinyNN traces.

    ## Why

    TinyNN traces by replacing the attributes of `torch`, `F` and `Tensor` while it runs. A reference that was taken
    earlier still points to the original: one kept on `self`, in a table such as `ACT2FN`, in a default argument or a
    partial, or bound by `from torch.nn.functional import gelu`. If that is a C builtin, TinyNN does not see the call.
    It logs `Connection is lost` and a `KeyError`, and quits with **exit status 0**.

    `F.gelu`, `F.softplus`, `F.logsigmoid`, `torch.relu`, `torch.tanh` and `torch.sigmoid` are builtins. `F.relu`,
    `F.silu` and `F.tanh` are written in Python, and are safe. `model_tracer()` does not help. `import_patcher()` does,
    if it wraps the moment of capture: the construction for `self.act = F.gelu`, but the *import* for a table, a default
    or a from-import.

    It is `info` unless the project imports, installs or requires TinyNN, or has it as a target. A builtin that is no
    activation, such as `from torch import cat`, is `info` until TinyNN is a target or traces the model.

    Measured with TinyNN cddc412. No package registry has TinyNN, so the tests do not rerun it. They check which
    functions are builtins, and that a captured one escapes such a patch.

    ## Example

    ```python
    # needs: tinynn
    import torch
    import torch.nn.functional as F
    from torch import nn
    from tinynn.graph.tracer import model_tracer, trace

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = F.gelu  # breaks: tinynn

        def forward(self, x):
            return self.act(self.fc(x))

    def scenario():
        with model_tracer():
            trace(Net(), torch.randn(2, 4))
    ```

    ## Use instead

    ```python
    # needs: tinynn
    import torch
    from torch import nn
    from tinynn.graph.tracer import model_tracer, trace

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = nn.GELU()

        def forward(self, x):
            return self.act(self.fc(x))

    def scenario():
        with model_tracer():
            trace(Net(), torch.randn(2, 4))
    ```

    ## Fix

    Safe: a stored activation becomes the matching layer, and a from-imported function is called by its full name.

    Unsafe: a table entry, default or argument becomes a top-level function that calls the builtin and takes only the
    tensor.
    """

    code = "ML101"
    name = "captured-builtin"
    targets = ("tinynn",)
    fact = LostBuiltin

    def check(self, fact: LostBuiltin, run: Run) -> Report | None:
        since = BUILTIN_SINCE.get(fact.name)
        if since is not None and (run.project.version("torch") or since) < since:
            return None
        taken, name, is_open = fact.taken, short_name(fact.name), fact.name.endswith(ANY)
        at_import = _is_at_import(taken)
        when = "at import" if at_import else "before tracing"
        if is_open:
            message = f"TinyNN loses this function and quits with status 0: it is looked up {when}."
        else:
            message = f"TinyNN loses `{name}` and quits with status 0: it is a C builtin, and this captures it {when}."
        if fact.uses_patcher:
            moment = "the first import of this module" if at_import else "this moment"
            message += f" `import_patcher()` does not wrap {moment}."
        if is_open:
            message += " Only if the name is that of a C builtin, such as `gelu`."
        layer = f"store `nn.{LAYERS[fact.name]}()`" if fact.name in LAYERS else "store an `nn` layer"
        advice = f"{layer}, or call {'the function' if is_open else f'`{name}`'} by its full name in `forward`"
        is_activation = is_open or fact.name in LAYERS or not isinstance(taken.node, ast.ImportFrom)
        info = not (is_activation or run.real or (run.conversion and run.conversion.settings.targets))
        store = fact.holder[2] if fact.holder else None
        called = [(store, "stored here")] if store and getattr(store.node, "value", None) is not taken.node else []
        called.append((fact.where, "called here"))
        if any(run.project.is_editable(site.path) for site in (taken, *taken.callers())):
            return Report(message, _narrowed(fact), called, advice, info=info, possible=is_open)
        causes = [(taken, "captured here, in an installed package"), *called]
        return Report(message, _users_line(fact, run), causes, advice, info=info, possible=is_open)

    def fix(self, fact: LostBuiltin, run: Run, editor: Editor) -> Fix | None:
        if editor.where.node is not _narrowed(fact).node:
            return replace_installed(fact, editor)
        return store_layer(fact, editor) or call_directly(fact, editor) or wrap_in_function(fact, editor)


def _narrowed(fact: LostBuiltin) -> Where:
    """Of an import, only the name concerned."""
    aliases = fact.taken.node.names if isinstance(fact.taken.node, ast.ImportFrom) else []
    return next((fact.taken.at(alias) for alias in aliases if fact.name.endswith(f".{alias.name}")), fact.taken)


def _users_line(fact: LostBuiltin, run: Run) -> Where:
    """For a package's own global: the line that stores it, or else the one that builds the layer that calls it."""
    layers = [site.frame.receiver for site in (fact.where, *fact.where.callers())]
    built = [layer.where for layer in layers if is_layer(layer) and not run.project.is_editable(fact.where.path)]
    starts = [*([fact.holder[2]] if fact.holder else []), *built, fact.where]
    sites = (site for start in starts for site in (start, *start.callers()))
    return next((site for site in sites if run.project.is_editable(site.path)), fact.where)


def _is_at_import(taken: Where) -> bool:
    """Module and class bodies and defaults run in no function."""
    return taken.frame.function is None
