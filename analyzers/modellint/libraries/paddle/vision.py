"""`paddle.vision.models` is model code like any other library's, so it is the one part of Paddle that is read."""

import ast
from functools import partial

from modellint.interpreter import External, Machine, Value
from modellint.interpreter.described import REPLACED, VALUES, each

VISION, MODELS, OPS = "paddle.vision", "paddle.vision.models", "paddle.vision.ops"
_FILES = """alexnet densenet googlenet inceptionv3 lenet mobilenetv1 mobilenetv2 mobilenetv3 resnet shufflenetv2
    squeezenet vgg"""
_DESCRIBED = ("models", "ops", "datasets", "transforms", "image")


class _Package(External):
    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if (self.name == VISION and name in _DESCRIBED) or (self.name == OPS and name != "ConvNormActivation"):
            return super().attribute(vm, name, node)
        module = vm.world.project.resolve(vm.frame.namespace.module, MODELS if self.name == VISION else self.name)
        return (module and vm.world.member(vm, module, name)) or super().attribute(vm, name, node)


REPLACED.update(each("paddle.nn", "BatchNorm2D Conv2D Layer ReLU Sequential"))  # `ops` imports these relatively.
VALUES.update({name: partial(_Package, name) for name in (VISION, MODELS, OPS, *each(MODELS, _FILES))})
