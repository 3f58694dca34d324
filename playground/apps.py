import gc

from django.apps import AppConfig

# A long prompt is several tuples per token, none of them in a cycle. At Python's usual threshold
# the collector would walk them, and every cached tokenizer, again and again during one request.
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


class PlaygroundConfig(AppConfig):
    name = "playground"

    def ready(self) -> None:
        gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
