import os

import pytest

from tests.proofs.frameworks import Frameworks
from tests.proofs.linter import Linter


@pytest.fixture(scope="session")
def frameworks():
    real = Frameworks(os.environ.get("MODELLINT_PROOF_CACHE"))
    yield real
    real.close()


@pytest.fixture(scope="session")
def linter(tmp_path_factory):
    return Linter(tmp_path_factory.mktemp("proofs"))
