"""Each entry point makes a fault of its tool an error, and really fails on it where its library is installed."""

import subprocess
import sys
from pathlib import Path

import pytest

from modellint.libraries.entry_points.table import TABLE
from tests.proofs.frameworks import skip_without_tools
from tests.proofs.labels import parse
from tests.proofs.linter import listing, points_at

BRANCH = ("pass", "return self.fc(x) if x.sum() > 0 else -x")
FAULTS = {
    "fx": BRANCH,
    "export": BRANCH,
    "compile": BRANCH,
    "trace": ("pass", "return self.fc(x), 'name', object()"),
    "script": ("pass", "return self.fc(x) * np.sqrt(2.0)"),
    "to-static": ("pass", "return self.fc(x) * sum(x.sum(0).tolist())"),
    "pickle": ("self.lock = threading.Lock()", "return self.fc(x)"),
    "deepcopy": ("self.lock = threading.Lock()", "return self.fc(x)"),
}
PROGRAM = """\
# needs: {needs}
import io, pickle, threading
import numpy as np
import {framework}
{imports}

class Net({base}):
    def __init__(self):
        super().__init__()
        self.fc = {framework}.nn.Linear(4, 4)
        {stored}

    def forward(self, x):
        {computed}

def scenario():
    m, x = Net(), {framework}.ones([2, 4])
    {call}
"""
SPEC = "[paddle.static.InputSpec([None, 4], name='x')]"
GROUP = "torch.distributed.init_process_group('gloo', store=torch.distributed.HashStore(), rank=0, world_size=1)"
# The target, the module to import, and the call. No target means that it must not count as a call of any tool.
CALLS = [
    ("export", "lightning", "m.to_onnx('m.onnx', x)"),
    ("trace", "pytorch_lightning", "m.example_input_array = x; m.to_onnx('m.onnx', dynamo=False)"),
    ("script", "lightning", "m.to_torchscript()"),
    ("trace", "lightning", "m.to_torchscript(method='trace', example_inputs=x)"),
    ("export", "lightning torch_tensorrt", "m.to_tensorrt(input_sample=x)"),
    ("pickle", "lightning", "lightning.Trainer(strategy='ddp_spawn', accelerator='cpu').test(m, [x])"),
    ("", "lightning", "lightning.Trainer(strategy='ddp').fit(m, [x])"),
    ("deepcopy", "lightning", "lightning.Trainer(callbacks=[lightning.pytorch.callbacks.WeightAveraging()]).fit(m)"),
    ("trace", "torch.utils.tensorboard", "torch.utils.tensorboard.SummaryWriter().add_graph(m, x)"),
    ("script", "openvino", "openvino.convert_model(m)"),
    ("trace", "openvino", "openvino.convert_model(m, example_input={'x': x})"),
    ("", "openvino", "openvino.convert_model('m.onnx')"),
    ("export", "torch_tensorrt", "torch_tensorrt.compile(m, inputs=[torch_tensorrt.Input((2, 4))])"),
    ("script", "torch_tensorrt", "torch_tensorrt.compile(m, ir='ts', inputs=[x])"),
    ("", "torch_tensorrt", "torch_tensorrt.compile(m, ir='torch_compile', inputs=[x])"),
    ("export", "litert_torch", "litert_torch.convert(m, (x,))"),
    ("trace", "optimum.exporters.onnx", "optimum.exporters.onnx.export(m, None, 'm.onnx')"),
    ("trace", "torch2trt", "torch2trt.torch2trt(m, [x], use_onnx=True)"),
    ("", "torch2trt", "torch2trt.torch2trt(m, [x])"),
    ("trace", "torch_neuronx", "torch_neuronx.trace(m, x)"),
    ("trace", "aimet_torch", "aimet_torch.QuantizationSimModel(m, x)"),
    ("deepcopy", "aimet_torch", "aimet_torch.quantsim.QuantizationSimModel(m, dummy_input=x)"),
    ("fx", "aimet_torch.model_preparer", "aimet_torch.model_preparer.prepare_model(m)"),
    ("pickle", "cloudpickle", "cloudpickle.dumps(m)"),
    ("pickle", "ray", "ray.put(m)"),
    ("pickle", "joblib", "joblib.Parallel(2)(joblib.delayed(m)(one) for one in (x, x))"),
    ("pickle", "joblib", "joblib.Parallel(2, 'multiprocessing')([joblib.delayed(print)(m)])"),
    ("fx", "accelerate", "accelerate.notebook_launcher(torch.fx.symbolic_trace, (m,), num_processes=1)"),
    ("trace", "pnnx", "pnnx.export(m, 'm.pt', (x,))"),
    ("export", "mlflow", "mlflow.pytorch.save_model(m, 'm', serialization_format='pt2', input_example=x)"),
    ("trace", "timm.utils.onnx", "timm.utils.onnx.onnx_export(m, 'm.onnx', x)"),
    ("fx", "torchvision", "torchvision.models.feature_extraction.get_graph_node_names(m)"),
    ("fx", "timm", "timm.models.GraphExtractNet(m, ['fc'])"),
    ("trace", "fvcore.nn", "fvcore.nn.FlopCountAnalysis(m, x).total()"),
    ("deepcopy", "torch_pruning", "torch_pruning.utils.count_ops_and_params(m, x)"),
    (
        "compile",
        "accelerate",
        "accelerate.Accelerator(dynamo_plugin=accelerate.utils.TorchDynamoPlugin('eager', fullgraph=True))"
        ".prepare(m)(x)",
    ),
    ("", "accelerate", "accelerate.Accelerator().prepare(m)(x)"),
    ("fx", "torch.fx.experimental.optimization", "torch.fx.experimental.optimization.fuse(m.eval())"),
    ("fx", "torch.fx.experimental.optimization", "torch.fx.experimental.optimization.remove_dropout(m)"),
    ("export", "torch.distributed.pipelining", "torch.distributed.pipelining.pipeline(m, (x,))"),
    ("export", "torch._export", "torch._export.aot_compile(m, (x,))"),
    ("export", "torch.fx.experimental.proxy_tensor", "torch.fx.experimental.proxy_tensor.make_fx(m)(x)"),
    ("compile", "torch._dynamo", "torch._dynamo.export(m)(x)"),
    ("trace", "torch", "torch.jit._get_trace_graph(m, (x,))"),
    ("deepcopy", "torch", "torch.nn.TransformerDecoder(m, 2)"),
    ("pickle", "torch", f"{GROUP}; torch.distributed.broadcast_object_list([m])"),
    ("pickle", "torch", f"{GROUP}; torch.distributed.all_gather_object([None], m)"),
    ("pickle", "torch", f"{GROUP}; torch.distributed.gather_object(m, [None])"),
    ("pickle", "torch.package", "torch.package.PackageExporter(io.BytesIO()).save_pickle('a', 'b', m)"),
    ("pickle", "torch", "pickle.Pickler(io.BytesIO()).dump(m)"),
    ("pickle", "multiprocessing", "multiprocessing.get_context('spawn').SimpleQueue().put(m)"),
    ("pickle", "numpy", "numpy.save(io.BytesIO(), {'model': m})"),
    ("to-static", "paddle", f"paddle.Model(m, {SPEC}).save('m', training=False)"),
    ("", "paddle", f"paddle.Model(m, {SPEC}).save('m')"),
    ("to-static", "paddle", f"paddle.quantization.ImperativeQuantAware().save_quantized_model(m, 'm', {SPEC})"),
    ("deepcopy", "paddle", "paddle.quantization.QAT(paddle.quantization.QuantConfig(None, None)).quantize(m)"),
    ("to-static", "paddleslim", f"paddleslim.QAT().save_quantized_model(m, 'm', {SPEC})"),
    ("deepcopy", "paddleslim", "paddleslim.dygraph.quant.QAT().quantize(m, inplace=False)"),
    ("to-static", "paddle2onnx", f"paddle2onnx.dygraph2onnx(m, 'm.onnx', {SPEC})"),
]


def program(target, modules, call, fault=None):
    first, packages = modules.split()[0], [module.partition(".")[0] for module in modules.split()]
    framework = "paddle" if first.startswith("paddle") else "torch"
    base = {"paddle": "paddle.nn.Layer", "torch": "torch.nn.Module"}[framework]
    stored, computed = fault or FAULTS[target or ("to-static" if framework == "paddle" else "fx")]
    label = f"  # breaks: {target}" if target and not fault else ""
    text = PROGRAM.format(
        needs=" ".join(packages + ["tensorboard"] * ("tensorboard" in first)),
        framework=framework,
        imports=f"import {first}",
        base=f"{first}.LightningModule" if "lightning" in first else base,
        stored=stored + label * (stored != "pass"),
        computed=computed + label * (stored == "pass"),
        call=call,
    )
    return parse(call, {"main.py": text})


BROKEN = [program(*row) for row in CALLS]
SOUND = [program(*row, fault=("pass", "return self.fc(x)")) for row in CALLS]


@pytest.fixture(scope="module")
def findings(linter):
    return linter.findings(BROKEN + SOUND, None)


@pytest.mark.parametrize(("broken", "sound"), list(zip(BROKEN, SOUND)), ids=[case.name for case in BROKEN])
def test_the_fault_is_an_error_for_the_tool_underneath(broken, sound, findings):
    errors = [finding for finding in findings[broken] if finding["severity"] == "error"]
    for target, lines in broken.breaks.items():
        assert any(target in f["targets"] and points_at(f, lines) for f in errors), listing(findings[broken])
    assert broken.breaks or not errors, listing(errors)
    assert not findings[sound], listing(findings[sound])


@pytest.mark.parametrize("case", [case for case in BROKEN if case.breaks], ids=lambda case: case.name)
def test_real_call_fails(case, frameworks):
    skip_without_tools(case)
    failure = frameworks.failure(case, "")
    assert failure
    assert not failure.startswith(("SyntaxError", "ImportError", "ModuleNotFoundError", "NameError: name")), failure


def test_every_row_is_tried():
    text = " ".join(call for _, _, call in CALLS)
    rows = [row for rows in TABLE.values() for row in rows]
    lasts = {
        row.names: [name.removesuffix(".__call__").rpartition(".")[2] for name in row.names.split()] for row in rows
    }
    assert [names for names, own in lasts.items() if not any(f".{last}(" in text for last in own)] == []


@pytest.mark.parametrize(
    "call",
    [
        "joblib.Parallel()([joblib.delayed(m)(x)])",
        "joblib.Parallel(2, prefer='threads')([joblib.delayed(m)(x)])",
        "with joblib.parallel_config('threading'): joblib.Parallel(2)([joblib.delayed(m)(x)])",
    ],
)
def test_joblib_pickles_nothing_for_threads(call, linter):
    case = program("pickle", "joblib", call)
    assert {finding["severity"] for finding in linter.findings([case], None)[case]} == {"warning"}


def test_the_docs_list_the_table():
    script = Path(__file__).parents[2] / "scripts" / "generate-references"
    assert subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True).stdout == ""


HYPERPARAMETERS = """\
# needs: lightning
import copy, threading
import lightning, torch

class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock(){copied}

class Task(lightning.LightningModule):
    def __init__(self, block, gated=False):
        super().__init__()
        self.save_hyperparameters({arguments})

    def forward(self, x):
        if self.hparams.gated and x.sum() > 0:{traced}
            return -x
        return x

def scenario():
    torch.export.export(Task(Block(), gated={gated}), (torch.ones(2),))
"""


@pytest.mark.parametrize(
    ("arguments", "gated", "target"),
    [("", False, "deepcopy"), ("ignore=['block']", False, ""), ("'gated'", True, "export"), ("'gated'", False, "")],
)
def test_saved_hyperparameters_are_copied_and_followed(arguments, gated, target, linter):
    labels = {"copied": "deepcopy", "traced": "export"}
    marks = {name: f"  # breaks: {target}" * (own == target) for name, own in labels.items()}
    case = parse("", {"main.py": HYPERPARAMETERS.format(arguments=arguments, gated=gated, **marks)})
    errors = [finding for finding in linter.findings([case], None)[case] if finding["severity"] == "error"]
    assert [points_at(finding, case.breaks.get(target, ())) for finding in errors] == [True] * bool(target)


REPLICATED = """\
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(4, 4)
        self.step = self.{method}

    def weighted(self, x):
        return self.fc(x)

    def plain(self, x):
        return x * 2

    def predict(self, x):
        return self.step(x)

    def forward(self, x):
        return self.{called}(x)

def scenario():
    torch.nn.{wrapped}
"""


@pytest.mark.parametrize(
    ("method", "called", "wrapped", "codes"),
    [
        ("weighted", "step", "DataParallel(Net())", ["ML323"]),
        ("plain", "step", "DataParallel(Net())", []),
        ("weighted", "fc", "DataParallel(Net())", []),
        ("weighted", "step", "DataParallel(Net(), device_ids=[0])", []),
        ("weighted", "step", "parallel.DistributedDataParallel(Net())", []),
    ],
)
def test_only_a_stored_method_that_replicas_run_on_weights_is_reported(method, called, wrapped, codes, linter):
    case = parse("", {"main.py": REPLICATED.format(method=method, called=called, wrapped=wrapped)})
    assert [finding["code"] for finding in linter.findings([case], None)[case]] == codes
