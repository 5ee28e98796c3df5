"""`six.moves` is a lazy module that is made up as it is imported. The rest of six is followed as source."""

from modellint.interpreter.described import REPLACED, alias

REPLACED.add("six.moves")
alias(r"six\.moves\.(map|zip|range|filter)", r"builtins.\1")
alias(r"six\.moves\.xrange", "builtins.range")
alias(r"six\.moves\.reduce", "functools.reduce")
alias(r"six\.moves\.cPickle(\..*)?", r"pickle\1")
