from typing import Any

from modellint.lint.rule import Rule


class BrokenNotebook(Rule[Any]):
    """A notebook's cells cannot be read, so it is not checked.

    ## Why

    A notebook is a UTF-8 JSON file with a list of cells. The message says what is wrong with this one: it may be
    empty, cut short, in the old nbformat 3, or left with markers after a merge.

    ## Example

    ```text
    {
    <<<<<<< HEAD
     "cells": [
    ```

    ## Use instead

    Finish the merge, or restore the file from version control. Then open it in Jupyter and save it.

    ## Fix

    None.
    """

    code = "ML911"
    name = "broken-notebook"
