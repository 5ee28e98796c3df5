"""The `model-index` package, whose YAML files list the models of a zoo, as those of OpenMMLab do."""
