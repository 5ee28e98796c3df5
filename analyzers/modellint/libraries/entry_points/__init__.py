"""Calls of other libraries that hand a model to a tool. Each names the described call that it stands for."""
