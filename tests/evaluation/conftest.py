from tests.agents.conftest import tour  # noqa: F401
