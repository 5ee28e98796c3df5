"""One name for each of Lightning's classes, whichever package and module it is imported from."""

from modellint.interpreter.described import PACKAGES, alias, describe_class, each

MODULE, DATA_MODULE, TRAINER, DDP = each("lightning", "LightningModule LightningDataModule Trainer DDPStrategy")
AVERAGING = each("lightning", "StochasticWeightAveraging WeightAveraging EMAWeightAveraging")
_CLASSES = "|".join(name.rpartition(".")[2] for name in (MODULE, DATA_MODULE, TRAINER, DDP, *AVERAGING))

PACKAGES.update(("lightning", "pytorch_lightning"))
alias(rf"(?:pytorch_lightning|lightning)\.(?:[a-z_]+\.)*({_CLASSES})", r"lightning.\1")
describe_class(MODULE, "torch.nn.Module")
describe_class(DATA_MODULE)
