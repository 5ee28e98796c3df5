from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix, require, surround
from modellint.lint.rule import Report, Rule, Run
from modellint.models.measures import Array
from modellint.shapes.dtypes import FLOATS, INTEGERS
from modellint.tools.fx import operands


class NumpyOperand(Rule[operands.NumpyOperand]):
    """A numpy array or number goes into a traced operation.

    ## Why

    FX keeps the arguments of each operation in its graph, and knows only Python's and torch's types. For an array, or
    for the integer that `np.prod` gives, it raises `NotImplementedError: argument of type: <class 'numpy.int64'>`.

    A `float64`, as `np.sqrt` gives, is a Python float and is traced. Since numpy 2 it is written into the graph's code
    as `np.float64(2.0)`, so calling the graph raises `NameError: name 'np' is not defined`.

    ## Example

    ```python
    import numpy as np
    import torch
    from torch import nn

    class Scores(nn.Module):
        def __init__(self, width=4):
            super().__init__()
            self.width = width

        def forward(self, x):
            return x @ x.t() / np.sqrt(self.width)  # breaks: fx

    def build():
        return Scores(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import numpy as np
    import torch
    from torch import nn

    class Scores(nn.Module):
        def __init__(self, width=4):
            super().__init__()
            self.width = width

        def forward(self, x):
            return x @ x.t() / float(np.sqrt(self.width))

    def build():
        return Scores(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a number is put in `int()` or `float()`. An array is better made a buffer, which is left to you.

    Unsafe, as the last resort: a child layer that holds the line becomes a leaf, through a small mixin.
    """

    code = "ML426"
    name = "numpy-operand"
    targets = ("fx",)
    fact = operands.NumpyOperand
    is_local = True

    def check(self, fact: operands.NumpyOperand, run: Run) -> Report | None:
        value, dtype = fact.value, fact.value.meta.dtype
        causes = [None if fact.spelling is value.where.node else (value.where, "it is made here")]
        if isinstance(value, Array):
            advice = "make it a tensor in `__init__`, with `register_buffer`"
            return Report("FX stops here: it cannot record a numpy array.", causes=causes, advice=advice)
        if dtype in (None, "float64") and (run.project.version("numpy") or (2,)) < (2,):
            return None
        message = "FX stops here: it cannot record a numpy number."
        if dtype == "float64":
            message = "FX's graph raises a NameError when it is called: its code spells this number `np.float64(...)`."
        elif dtype is None:
            message = "FX fails here: it cannot record a value of numpy's."
        advice = f"convert it with {'`float()`' if dtype in FLOATS else '`int()`' if dtype else '`int()` or `float()`'}"
        return Report(message, causes=causes, advice=advice)

    def fix(self, fact: operands.NumpyOperand, run: Run, editor: Editor) -> Fix | None:
        def convert(where: Where, editor: Editor) -> Fix:
            dtype, node = fact.value.meta.dtype, fact.spelling
            require(fact.value.is_number and (dtype in FLOATS or dtype in INTEGERS) and node)
            name = "float" if dtype in FLOATS else "int"
            require(name not in where.frame.vars and name not in editor.source.bindings)
            surround(editor, node or where.node, node or where.node, f"{name}(", ")")
            return editor.safe(f"Convert it with `{name}()`")

        return first_fix(fact.where, editor, convert)
