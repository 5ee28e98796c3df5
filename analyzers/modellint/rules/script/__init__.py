"""ML6: what TorchScript cannot compile."""
