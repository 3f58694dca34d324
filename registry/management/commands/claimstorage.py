from typing import Any

from django.core.management import BaseCommand

from registry.operations import site_files
from rolecall.site import schema, services


class Command(BaseCommand):
    help = "Makes the storage this site's. It will remove the files there that its database does not name."

    def handle(self, **options: Any) -> None:
        schema.require_current()
        site_files.claim()
        self.stdout.write(f"{services.in_use()['storage']} is now this site's storage.")
