from tests.proofs.conftest import frameworks, linter

__all__ = ["frameworks", "linter"]
