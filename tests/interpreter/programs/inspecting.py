"""What wrappers ask about the functions that they wrap, and about the environment."""

import importlib.util
import inspect
import itertools


def scaled(x, factor=2, *, shift=0):
    total = x * factor
    return total + shift


def known_names_in_code():
    return scaled.__code__.co_varnames, scaled.__code__.co_argcount


def known_bound_arguments():
    bound = inspect.signature(scaled).bind(1, shift=3)
    before = "factor" in bound.arguments
    bound.apply_defaults()
    return before, bound.arguments["x"], bound.arguments["factor"], bound.arguments["shift"]


def known_packages_that_are_there():
    return importlib.util.find_spec("toolbox") is None, importlib.util.find_spec("no_such_package") is None


def covered_groups():
    return [(key, list(group)) for key, group in itertools.groupby(["ab", "ac", "b"], lambda word: word[0])]


class Scaler:
    def __call__(self, x, factor=2):
        return x * factor


def known_parameters_of_a_callable_object():
    return "factor" in inspect.getfullargspec(Scaler()).args, list(inspect.signature(Scaler()).parameters)
