"""The part of `verify` that executes the user's model, in the user's interpreter.

That interpreter may lack modellint and numpy, and may be as old as Python 3.9. So these files import only the
standard library, each other (relatively) and the framework that the model has already imported.
"""
