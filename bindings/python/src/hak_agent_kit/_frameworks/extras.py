"""Says which extra to install when a framework is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps a framework's imports."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] == "hak_agent_kit":
            raise
        message = f"{error}. Install the framework with: pip install 'hak-agent-kit[{extra}]'"
        raise ImportError(message, name=error.name) from error
