"""Tokenizers, processors and downloads. They hold no model code, and following them would use up an entry's steps."""

from modellint.interpreter.described import REPLACED, alias, each

_NAMES = "AutoTokenizer AutoProcessor AutoImageProcessor AutoFeatureExtractor cached_file"

alias(rf"transformers\.[\w.]+\.({_NAMES.replace(' ', '|')})", r"transformers.\1")
REPLACED.update(each("transformers", _NAMES))
