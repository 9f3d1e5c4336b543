from tests.tasks.conftest import world

__all__ = ["world"]
