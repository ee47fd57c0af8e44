"""Finds, starts and stops PostgreSQL and Redis, for the default set-up and for tests."""

from realtime.embedded.errors import EmbeddedError
from realtime.embedded.programs import Program, find_postgres, find_redis

__all__ = ["EmbeddedError", "Program", "find_postgres", "find_redis"]
