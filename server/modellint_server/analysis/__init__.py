"""Analysis runs in a process of its own, so that it can neither stall the server nor take it down.

`analyst` and `worker` are the server's side. `child` and `jobs` are the other side, and never import pygls.
"""
