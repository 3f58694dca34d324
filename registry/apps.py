from django.apps import AppConfig


class RegistryConfig(AppConfig):
    name = "registry"

    def ready(self) -> None:
        from registry.base import signals, storage
        from registry.model_runs.operations import weights
        from registry.review.operations import rounds
        from registry.servers.operations import verifications

        storage.require_backend()
        signals.label_moved.connect(verifications.label_moved)
        signals.pin_altered.connect(rounds.pin_altered)
        signals.server_leaving.connect(weights.withdraw)
