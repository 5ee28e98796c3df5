from . import second

__all__ = ["SHARED", "first_only", "ping"]

SHARED = "first"
HIDDEN = "first"


def first_only():
    return "only"


def ping(n):
    return "ping" if n == 0 else second.pong(n - 1)
