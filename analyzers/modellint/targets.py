"""The downstream operations that a finding can break."""

TARGETS: dict[str, str] = {
    "fx": "symbolic_trace, prepare_fx, prepare_qat_fx, MQBench's prepare_by_platform",
    "script": "torch.jit.script",
    "trace": "torch.jit.trace and the legacy ONNX exporter",
    "export": "torch.export and the dynamo ONNX exporter",
    "compile": "torch.compile(fullgraph=True)",
    "pickle": "pickle, torch.save(model), spawned workers",
    "deepcopy": "copy.deepcopy, EMA and teacher copies",
    "to-static": "paddle.jit.to_static, paddle.jit.save",
    "tinynn": "TinyNN's tracer and quantizers",
    "ppq": "PPQ and esp-ppq",
    "nncase": "the nncase compiler",
}


def in_order(targets: "set[str] | frozenset[str] | tuple[str, ...]") -> tuple[str, ...]:
    """The given targets in the order that every output uses."""
    return tuple(target for target in TARGETS if target in targets)
