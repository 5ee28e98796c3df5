"""The ONNX exporters, and the files that they write."""
