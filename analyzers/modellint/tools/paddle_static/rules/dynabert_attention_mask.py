import ast

from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.nlp import PlainMask


class DynabertAttentionMask(Rule[PlainMask]):
    """A `custom_evaluate` for `trainer.compress` passes a plain tensor as `attention_mask`.

    ## Why

    DynaBERT patches the encoders of the model and of its teacher to expect `attention_mask=[mask, head_mask]`. Given a
    tensor, they take the second sample's mask for the head mask, and the second layer indexes past it: `IndexError:
    (OutOfRange) The starting index 1 of slice ...` in `encoder_ofa_forward`. Pass no mask, or `[None, None]`, or
    `[additive_mask, None]`.

    This was measured with paddlenlp 2.8.1 and paddleslim 2.6.0 on Paddle 2.6.2. The tests do not rerun it, and the
    programs below leave out the data sets. The strategy usually comes from the command line; the finding then says
    "only if".

    ## Example

    ```python
    # needs: paddlenlp paddleslim
    import paddle
    from paddlenlp.trainer import CompressionArguments, Trainer
    from paddlenlp.transformers import UIE

    def evaluate(trainer, model, data_loader):
        for batch in data_loader:
            ids, mask = batch["input_ids"], batch["attention_mask"]
            start, end = model(input_ids=ids, attention_mask=mask)  # breaks: to-static
        return float(start.mean())

    def scenario():
        arguments = CompressionArguments(output_dir="out", strategy="dynabert")
        trainer = Trainer(model=UIE.from_pretrained("uie-nano"), args=arguments)
        trainer.compress(custom_evaluate=evaluate)
    ```

    ## Use instead

    ```python
    # needs: paddlenlp paddleslim
    import paddle
    from paddlenlp.trainer import CompressionArguments, Trainer
    from paddlenlp.transformers import UIE

    def evaluate(trainer, model, data_loader):
        for batch in data_loader:
            ids, mask = batch["input_ids"], batch["attention_mask"]
            start, end = model(input_ids=ids, attention_mask=[None, None])
        return float(start.mean())

    def scenario():
        arguments = CompressionArguments(output_dir="out", strategy="dynabert")
        trainer = Trainer(model=UIE.from_pretrained("uie-nano"), args=arguments)
        trainer.compress(custom_evaluate=evaluate)
    ```

    ## Fix

    Unsafe: the argument is removed. The model then derives the mask from its padding token, which works under every
    strategy.
    """

    code = "ML849"
    name = "dynabert-attention-mask"
    targets = ("to-static",)
    fact = PlainMask

    def check(self, fact: PlainMask, run: Run) -> Report | None:
        return Report(
            "`trainer.compress` raises IndexError: DynaBERT makes the encoder expect `[mask, head_mask]`, "
            "and this is no list.",
            causes=[(fact.compress, "this function is the `custom_evaluate` here")],
            advice="pass no mask, or `[additive_mask, None]`",
        )

    def fix(self, fact: PlainMask, run: Run, editor: Editor) -> Fix | None:
        around = fact.where.enclosing()
        if (
            editor.where is not fact.where
            or not isinstance(keyword := around[0], ast.keyword)
            or not isinstance(call := around[1], ast.Call)
        ):
            return None
        before = [part for part in (*call.args, *call.keywords) if span(part) < span(keyword)]
        if not before:
            return None
        start = max(span(part)[1] for part in before)
        editor.replace(spanning(start, span(keyword)[1]), "")
        return editor.unsafe("pass no mask (the model then masks its padding token, and nothing else)")
