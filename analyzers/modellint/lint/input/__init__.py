"""ML9: problems with the input itself. The engine and the checker raise these, so each file is only a page."""
