from tests.config.conftest import cli, empty_folder, write

__all__ = ["cli", "empty_folder", "write"]
