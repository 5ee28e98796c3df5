"""The calls that hand a torch model to a tool, what they return, and the ONNX toolchains downstream."""
