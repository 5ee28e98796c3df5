"""The source changes behind the fixes of the tracing rules. Several rules share each.

A rewrite takes the place of a fact and an editor, and returns a fix or raises `NoFix`.
"""
