"""What the ONNX exporters refuse, and what they get wrong without a word."""
