from . import first

__all__ = ["SHARED", "pong"]

SHARED = "second"
ping = "not exported"


def pong(n):
    return "pong" if n == 0 else first.ping(n - 1)
