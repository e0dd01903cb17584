import shutil

import pytest

from tests.build.checkout import SMALL, TARGETS, Checkout


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """A checkout whose build folder stays warm. Tests choose their selection, and edit nothing."""
    return Checkout(tmp_path_factory.mktemp("workshop"))


@pytest.fixture
def checkout(workshop, tmp_path):
    """The same sources, in a folder of the test's own with a space and a comma in its name."""
    return Checkout(tmp_path / "my checkout, too", workshop.root)


@pytest.fixture(scope="session")
def wheel(workshop, tmp_path_factory):
    """The reference: SMALL for a target of each platform."""
    return workshop.build(*SMALL, *TARGETS, "--dist-dir", tmp_path_factory.mktemp("dist")).wheel


@pytest.fixture(scope="session")
def split_wheels(workshop, tmp_path_factory):
    """The core, then the packs, of the same selection."""
    folder = tmp_path_factory.mktemp("split")
    return workshop.build(*SMALL, *TARGETS, "--split", "--dist-dir", folder).paths


@pytest.fixture(scope="session")
def program():
    def find(name):
        return shutil.which(name) or pytest.fail(f"{name} is missing; .ci/run installs it")

    return find
