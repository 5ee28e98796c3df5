REGISTRY = {}


def register(function):
    REGISTRY[function.__name__] = function
    return function


@register
def small():
    return "small"


@register
def large():
    return "large"


def build(name):
    return REGISTRY[name]()
