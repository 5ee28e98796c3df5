from modellint.lint.rule import Report, Rule, Run
from modellint.tools import TOOLS
from modellint.tools.tracing import mode as tracing


class RefusedCall(Rule[tracing.RefusedCall]):
    """A call in `forward` that the tracer cannot record.

    ## Why

    | Call | Breaks | Exception |
    |---|---|---|
    | `layer.to(x.device)` | fx, export | `TraceError`; `RuntimeError: _apply(): Couldn't swap Linear.weight` |
    | `copy.deepcopy(tensor)` | fx, export, compile | `TypeError` when the graph runs; `RuntimeError`; `Unsupported` |
    | `F.one_hot` without `num_classes` | export, compile | `GuardOnDataDependentSymNode`; `Unsupported` |
    | `copy.deepcopy(sizes)` | fx, trace | an error, or a wrong result, when the graph runs |
    | `getattr(tensor, "other", default)` | fx | `AttributeError` when the graph runs |
    | `x.type(torch.LongTensor)` | fx | `NotImplementedError: argument of type: <class 'torch.tensortype'>` |
    | A layer with a backward hook | trace | `ValueError: Modules that have backward hooks assigned can't be compiled` |
    | A static `forward` on the root | fx | `TypeError` |
    | A function, class, layer, tensor, array or set as a root's default | fx | `NotImplementedError`; `NameError` |
    | A distribution's `sample` with a traced size or traced parameters | fx | `TraceError`; `TypeError` |
    | A distribution's `log_prob` or `cdf`, with validation | fx, export | `ValueError`; `GuardOnDataDependentSymNode` |
    | A lazy layer that has never run | trace, export | `RuntimeError`; `ValueError: ... uninitialized parameter` |
    | `tensor.register_hook` | fx | `NotImplementedError: argument of type: <class 'function'>` |
    | `torch.cond` | fx, trace | `RuntimeError` |
    | `torch.save` or `pickle.dumps` of a tensor | fx, export, compile | a pickling error; `Unsupported` |
    | `tensor.backward`, `torch.autograd.grad` | compile | `Unsupported` |
    | `equal`, `allclose`, `cov`, `lstsq`, `ctc_loss`, `gaussian_nll_loss` | export | `DataDependentOutputException` |
    | `pad_packed_sequence`, a recurrent layer on a packed sequence | export | `GuardOnDataDependentSymNode` |
    | `torch.tensor` of a list of tensors | export | `RuntimeError: ... its data is not allocated yet` |
    | `parameter.clamp_` and the like under `no_grad` | fx, trace | `RuntimeError` when run with gradients on |
    | A `uint8` mask as an index, or in `torch.where` | export, compile | `RuntimeError` |
    | A `Transformer`, its encoder or decoder with a mask and no `is_causal` | export, compile | a guard on data |
    | Attention whose mask and padding mask differ in dtype | compile | `Unsupported`, for torch's warning |
    | A call of a layer that raises `TypeError`, which is caught | export | `AssertionError: Unexpected key` |
    | A call of a scripted child, or of a subclass of `ScriptModule` | export, compile | `TypeError`; `AttributeError` |
    | An attribute that the model has set on a parameter | export | `AttributeError` |
    | `shape_as_tensor`, `reshape_from_tensor_shape` | export | `RuntimeError` |
    | `ctx.mark_dirty`, `ctx.mark_non_differentiable` | fx | `RuntimeError` |
    | `interpolate` of a buffer or constant, to traced sizes | fx | `TypeError` |
    | `tensor.data_ptr` | export | `RuntimeError: Cannot access data pointer of Tensor` |

    FX gets by with a deep copy of an input that is only handed to a layer, while the original is not used.

    `torch.compile(fullgraph=True)` also raises `Unsupported` for `nn.Parameter`, `retain_grad`,
    `torch.manual_seed`, `torch.Generator`, `torch.jit.isinstance`, `checkpoint_sequential`, `open`, `gc.collect`,
    `time.sleep`, `pack_padded_sequence`, `tolist()` of a float tensor, and most losses that are built with
    `size_average` or `reduce`. It cannot sort a numpy array, read its `dtype`, or give it to a constructor of another
    dtype, such as `torch.FloatTensor`. Nor can it compare the `data_ptr()` of two tensors.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            self.fc.to(x.device)  # breaks: fx export
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML423"
    name = "refused-call"
    targets = ("fx", "trace", "export", "compile")
    fact = tracing.RefusedCall

    def check(self, fact: tracing.RefusedCall, run: Run) -> Report | None:
        limit = fact.limit
        if run.target not in limit.targets:
            return None
        message = f"{TOOLS[run.target].title} fails here: it cannot record {limit.what}."
        if limit.only_if:
            message += f" Only if {limit.only_if}."
        return Report(message, advice=limit.advice, possible=bool(limit.only_if), root_only=limit.root_only)
