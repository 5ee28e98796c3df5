- id: modellint
  name: modellint
  description: Find the lines in PyTorch and Paddle models that break tracing, export, quantization and copying.
  entry: modellint check --force-exclude
  language: python
  types_or: [python, jupyter]
  # One process sees all the files, and shares its cache and its own workers among them.
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
