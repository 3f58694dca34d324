"""Celery tasks, each a thin wrapper around rolecall/ and the registry's operations."""
