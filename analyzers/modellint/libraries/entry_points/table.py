"""The entry points. `scripts/generate-references` lists them in docs/toolchains.md."""

from modellint.interpreter.described import SCOPES, alias
from modellint.libraries.entry_points.rows import CONFIGURED, Row, keeps_arguments, register
from modellint.libraries.lightning.names import MODULE

_WRITER = "torch.utils.tensorboard.SummaryWriter"
_OPTIMIZATION = "torch.fx.experimental.optimization"
_FEATURES = "torchvision.models.feature_extraction"

alias(r"openvino\.(?:tools\.(?:ovc|mo)\.(?:convert\.)?)convert_model", "openvino.convert_model")
alias(r"(ai_edge_torch|litert_torch)\._convert\.(?:converter|interface)\.convert", r"\1.convert")
alias(r"optimum\.exporters\.onnx\.convert\.(export|export_pytorch)", r"optimum.exporters.onnx.\1")
alias(r"fvcore\.nn\.(?:flop_count|activation_count)\.(\w+Analysis)", r"fvcore.nn.\1")
alias(r"torch_pruning\.utils\.op_counter\.count_ops_and_params", "torch_pruning.utils.count_ops_and_params")
alias(r"torch\.jit\._trace\._get_trace_graph", "torch.jit._get_trace_graph")
alias(r"torch\._dynamo\.eval_frame\.export", "torch._dynamo.export")
alias(r"paddle\.hapi\.(?:model\.)?Model", "paddle.Model")
alias(
    r"paddle\.quantization\.(?:qat|ptq|imperative|imperative\.qat)\.(QAT|PTQ|Imperative\w+)", r"paddle.quantization.\1"
)
alias(r"paddleslim\.(?:dygraph\.(?:quant\.(?:qat\.|ptq\.)?)?)(QAT|PTQ)", r"paddleslim.\1")
alias(r"torch2trt\.torch2trt\.torch2trt", "torch2trt.torch2trt")
alias(r"aimet_torch\.(?:v[12]\.)?quantsim\.(?:quantsim\.)?(QuantizationSimModel)", r"aimet_torch.\1")
alias(r"ray\._private\.worker\.put", "ray.put")
alias(r"joblib\.parallel\.(Parallel|delayed|parallel_backend|parallel_config)", r"joblib.\1")
alias(r"accelerate\.launchers\.notebook_launcher", "accelerate.notebook_launcher")

keeps_arguments(_WRITER, "")
keeps_arguments("joblib.Parallel", "n_jobs=None, backend=None, *, prefer=None, require=None")
for _name in ("joblib.parallel_backend", "joblib.parallel_config"):
    keeps_arguments(_name, "")
    SCOPES[_name] = CONFIGURED
for _name in ("QAT", "PTQ"):
    keeps_arguments(f"paddleslim.{_name}", "")
keeps_arguments("paddle.Model", "network, inputs=None")
keeps_arguments("pickle.Pickler", "file, protocol=None")
keeps_arguments("torch.package.PackageExporter", "")
for _name in ("QAT", "PTQ", "ImperativeQuantAware"):
    keeps_arguments(f"paddle.quantization.{_name}", "")

TABLE: dict[str, list[Row]] = {
    "Lightning": [
        Row(
            f"{MODULE}.to_onnx",
            "self, file_path=None, input_sample=None, **kwargs",
            "torch.onnx.export(self, first(input_sample, self.example_input_array), file_path, **kwargs)",
            returns=True,
        ),
        Row(
            f"{MODULE}.to_torchscript",
            "self, file_path=None, method='script', example_inputs=None, **kwargs",
            """torch.jit.trace(self.eval(), first(example_inputs, self.example_input_array), **kwargs)
            if method in ('trace',) else torch.jit.script(self.eval())""",
            "by `method`",
            returns=True,
            restores=True,
        ),
        Row(
            f"{MODULE}.to_tensorrt",
            "self, file_path=None, input_sample=None, ir='default'",
            """torch.jit.script(self.eval()) if ir in ('ts',)
            else torch.export.export(self.eval(), positional(first(input_sample, self.example_input_array)))""",
            "by `ir`",
            restores=True,
        ),
    ],
    "TensorBoard": [
        Row(
            f"{_WRITER}.add_graph",
            "self, model, input_to_model=None, verbose=False, use_strict_trace=True",
            "torch.jit.trace(model.eval(), input_to_model, strict=use_strict_trace)",
            restores=True,
            is_common=True,
        ),
    ],
    "OpenVINO": [
        Row(
            "openvino.convert_model",
            "input_model, input=None, output=None, example_input=None, *, dynamo=False",
            """(torch.export.export(input_model.eval(), positional(example_input), keywords(example_input)) if dynamo
            else torch.jit.script(input_model.eval()) if example_input is None
            else torch.jit.trace(
                input_model.eval(), positional(example_input), example_kwarg_inputs=keywords(example_input),
                strict=False,
            )) if is_module(input_model) else None""",
            "scripted without `example_input`, exported with `dynamo=True`",
        ),
    ],
    "Torch-TensorRT": [
        Row(
            "torch_tensorrt.compile",
            "module, ir='default', inputs=None, arg_inputs=None, kwarg_inputs=None",
            """(torch.jit.script(module) if ir in ('ts', 'torchscript')
            else torch.export.export(module, positional(first(inputs, arg_inputs)), kwarg_inputs)
            if ir in ('default', 'dynamo') else None) if is_module(module) else None""",
            "by `ir`",
        ),
    ],
    "LiteRT": [
        Row(
            "litert_torch.convert ai_edge_torch.convert",
            "module, sample_args=None, sample_kwargs=None, *, strict_export=False, dynamic_shapes=None",
            """torch.export.export(
                module, first(sample_args, ()), sample_kwargs, dynamic_shapes=dynamic_shapes,
                strict=False if strict_export in ('auto',) else strict_export,
            )""",
        ),
    ],
    "Optimum": [
        Row(
            "optimum.exporters.onnx.export optimum.exporters.onnx.export_pytorch",
            "model, *, dynamo=False",
            "torch.onnx.export(model.eval(), unknown(), dynamo=dynamo, custom_opsets=unknown())",
        ),
    ],
    "torch2trt": [
        Row(
            "torch2trt.torch2trt",
            "module, inputs, *, use_onnx=False",
            """torch.onnx.export(module, positional(inputs), dynamo=False, custom_opsets=unknown())
            if use_onnx else None""",
            "with `use_onnx=True`",
        ),
    ],
    "AWS Neuron": [
        Row(
            "torch_neuronx.trace",
            "func, example_inputs",
            "torch.jit.trace(func, example_inputs, strict=False)",
            "the nearest target: its tracer keeps one path too",
        ),
    ],
    "AIMET": [
        Row(
            "aimet_torch.model_preparer.prepare_model",
            "model, modules_to_exclude=None, module_classes_to_exclude=None, concrete_args=None",
            """None if modules_to_exclude else None if module_classes_to_exclude
            else torch.fx.symbolic_trace(model.eval(), concrete_args)""",
            "unless layers are excluded",
            restores=True,
        ),
        Row(
            "aimet_torch.QuantizationSimModel",
            "model, dummy_input, *, in_place=False",
            "torch.jit.trace((model if in_place else copy.deepcopy(model)).eval(), dummy_input, strict=False)",
            restores=True,
        ),
    ],
    "pnnx": [Row("pnnx.export", "model, ptpath, inputs=None", "torch.jit.trace(model.eval(), inputs)")],
    "MLflow": [
        Row(
            "mlflow.pytorch.log_model mlflow.pytorch.save_model",
            "pytorch_model, *, serialization_format=None",
            """torch.export.export(pytorch_model, unknown()) if serialization_format in ('pt2',)
            else cloudpickle.dumps(pytorch_model) if serialization_format in ('pickle',) else None""",
            "when `serialization_format` is given",
        ),
    ],
    "timm": [
        Row(
            "timm.utils.onnx.onnx_export",
            "model, output_file, example_input=None, training=False, *, use_dynamo=False",
            """torch.onnx.export(
                model if training else model.eval(), (first(example_input, unknown()),), output_file, dynamo=use_dynamo,
            )""",
        ),
    ],
    "torchvision": [
        Row(
            f"{_FEATURES}.get_graph_node_names",
            "model, tracer_kwargs=None, suppress_diff_warning=False, concrete_args=None",
            f"{_FEATURES}.create_feature_extractor(model, tracer_kwargs=tracer_kwargs, concrete_args=concrete_args)",
        ),
    ],
    "fvcore": [
        Row(
            "fvcore.nn.FlopCountAnalysis fvcore.nn.ActivationCountAnalysis",
            "model, inputs",
            "torch.jit._get_trace_graph(model, inputs)",
        ),
    ],
    "Torch-Pruning": [Row("torch_pruning.utils.count_ops_and_params", "model", "copy.deepcopy(model)")],
    "torch": [
        Row(
            f"{_OPTIMIZATION}.fuse",
            "model, inplace=False",
            "torch.fx.symbolic_trace(model if inplace else copy.deepcopy(model))",
        ),
        Row(
            f"{_OPTIMIZATION}.remove_dropout {_OPTIMIZATION}.optimize_for_inference",
            "model",
            "torch.fx.symbolic_trace(model)",
        ),
        Row(
            "torch.distributed.pipelining.pipeline",
            "module, mb_args, mb_kwargs=None",
            "torch.export.export(module, mb_args, mb_kwargs)",
        ),
        Row(
            "torch._export.aot_compile",
            "f, args, kwargs=None, *, dynamic_shapes=None",
            "torch.export.export(f, args, kwargs, dynamic_shapes=dynamic_shapes) if is_module(f) else None",
        ),
        Row(
            "torch.fx.experimental.proxy_tensor.make_fx",
            "f",
            "torch.export.export(f, args, kwargs) if is_module(f) else None",
            "the nearest target: it has the same tracer",
            later=True,
        ),
        Row("torch._dynamo.export", "f", "torch.compile(f, fullgraph=True)", "with `fullgraph=True`"),
        Row(
            "torch.jit._get_trace_graph",
            "f, args=(), kwargs=None",
            "torch.onnx.utils._trace(f, args, kwargs=kwargs)",
            "as `trace`: the legacy ONNX exporter's capture",
        ),
        Row(
            "torch.distributed.broadcast_object_list torch.distributed.send_object_list",
            "object_list",
            "pickle.dumps(object_list)",
            is_common=True,
        ),
        Row("torch.distributed.all_gather_object", "object_list, obj", "pickle.dumps(obj)", is_common=True),
        Row("torch.distributed.gather_object", "obj", "pickle.dumps(obj)", is_common=True),
        Row("torch.package.PackageExporter.save_pickle", "self, package, resource, obj", "pickle.dumps(obj)"),
    ],
    "Paddle": [
        Row(
            "paddle.Model.save",
            "self, path, training=True",
            "None if training else paddle.jit.save(self.network, path, first(self.inputs, unknown()))",
            "with `training=False`",
        ),
        Row(
            "paddle.quantization.ImperativeQuantAware.save_quantized_model",
            "self, layer, path, input_spec=None",
            "paddle.jit.save(layer, path, input_spec)",
        ),
        Row(
            "paddle.quantization.QAT.quantize paddle.quantization.PTQ.quantize",
            "self, model, inplace=False",
            "model if inplace else copy.deepcopy(model)",
            "unless `inplace`",
        ),
        Row(
            "paddle2onnx.dygraph2onnx",
            "layer, save_file, input_spec=None",
            "paddle.jit.save(layer, unknown(), input_spec)",
        ),
    ],
    "PaddleSlim": [
        Row(
            "paddleslim.QAT.save_quantized_model paddleslim.PTQ.save_quantized_model",
            "self, model, path, input_spec=None",
            "paddle.jit.save(model, path, input_spec)",
        ),
        Row(
            "paddleslim.QAT.quantize",
            "self, model, inplace=True",
            "model if inplace else copy.deepcopy(model)",
            "with `inplace=False`",
            returns=True,
        ),
    ],
    "Ray": [Row("ray.put", "value", "cloudpickle.dumps(value)", is_common=True)],
    "joblib": [
        Row(
            "joblib.Parallel.__call__",
            "self, iterable",
            """None if is_configured() else None if self.n_jobs in (None, 1)
            else pickle.dumps(listed(iterable)) if self.backend in ('multiprocessing',)
            else None if self.prefer in ('threads',) else None if self.require in ('sharedmem',)
            else cloudpickle.dumps(listed(iterable)) if self.backend in (None, 'loky') else None""",
            "with several processes, and outside `parallel_config`",
            is_common=True,
        ),
        Row("joblib.delayed", "function", "(function, args, kwargs)", returns=True, later=True, is_common=True),
    ],
    "Accelerate": [
        Row(
            "accelerate.notebook_launcher",
            "function, args=()",
            "called(function, args)",
            "It forks, so nothing is pickled, and the function is followed",
            is_common=True,
        ),
    ],
    "Python, numpy": [
        Row(
            "pickle.Pickler.dump",
            "self, obj",
            "pickle.dump(obj, self.file, self.protocol) if self.__class__ is pickle.Pickler else None",
            "not a subclass",
            is_common=True,
        ),
        Row("numpy.save", "file, arr", "pickle.dumps(arr)", is_common=True),
    ],
}
for _rows in TABLE.values():
    for _row in _rows:
        register(_row)
