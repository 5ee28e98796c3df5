"""The API of rules and fixes."""
