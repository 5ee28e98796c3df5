from modellint.lint.rule import Report, Rule, Run
from modellint.tools.copying.loading import Refused, UsedAsModel

_MODEL_ADVICE = "save `model.state_dict()`, and load that into a model that you build"
_DATA_ADVICE = "save tensors and plain data only, such as `float(x)`, `torch.as_tensor(x)`, `str(path)` or `vars(args)`"


class RefusedByWeightsOnly(Rule[Refused | UsedAsModel]):
    """`torch.load` is given a file that holds more than tensors and plain data.

    ## Why

    Since torch 2.6, `torch.load` defaults to `weights_only=True`. It then builds only tensors, numbers, strings, lists,
    tuples, sets and dicts, and raises `UnpicklingError` at anything else: a whole model, a numpy array or scalar, an
    `argparse.Namespace`, a `Path`, a `defaultdict`. Saving works, so the fault shows when a run is resumed.

    It is reported when one script saves and loads the same path, and when what is loaded is used as a model, with
    `.eval()` or `.state_dict()` for example. Code that calls `add_safe_globals` or `safe_globals`, or that catches the
    error, is left alone.

    `weights_only=False` opens such a file too, and runs whatever code is in it. Use that only for your own files.

    The error opens with `UnpicklingError: Weights only load failed`.

    ## Example

    ```python
    import numpy as np
    import torch
    from torch import nn

    def scenario():
        model = nn.Linear(4, 2)
        torch.save({"weights": model.state_dict(), "loss": np.mean([0.5, 0.25])}, "last.pt")
        torch.load("last.pt")  # breaks: pickle
    ```

    ## Use instead

    ```python
    import numpy as np
    import torch
    from torch import nn

    def scenario():
        model = nn.Linear(4, 2)
        torch.save({"weights": model.state_dict(), "loss": float(np.mean([0.5, 0.25]))}, "last.pt")
        torch.load("last.pt")
    ```

    ## Fix

    None. Changing what is saved does not repair the files that exist, and whether a file can be trusted is not in the
    code.
    """

    code = "ML322"
    name = "refused-by-weights-only"
    targets = ("pickle",)
    fact = (Refused, UsedAsModel)

    def check(self, fact: Refused | UsedAsModel, run: Run) -> Report | None:
        mode = "`weights_only=True`" + ", the default since torch 2.6," * fact.by_default
        if isinstance(fact, UsedAsModel):
            message = f"Loading fails: `.{fact.method}` shows that a whole model is expected, which {mode} refuses."
            return Report(message, causes=[(fact.used, "used as a model here")], advice=_MODEL_ADVICE)
        noun, made, saved, is_model = fact.refusal
        return Report(
            f"The file cannot be loaded: it holds {noun}, which {mode} refuses (UnpicklingError).",
            causes=[(made, "this is in the file") if made is not saved else None, (saved, "saved here")],
            advice=_MODEL_ADVICE if is_model else _DATA_ADVICE,
        )
