import os

import pytest

from scenebench.models import providers as managed


@pytest.fixture(autouse=True)
def no_real_services(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between attempts, which are recorded and not taken."""
    seconds = []
    monkeypatch.setattr(managed, "sleep", seconds.append)
    return seconds
