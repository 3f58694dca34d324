import json
from functools import partial
from typing import cast

from django.db import models
from django.urls import reverse
from django.utils import timezone

import rolecall
from registry.models.fields import ExactJSONField
from registry.models.files import Snapshot
from registry.models.immutable import Immutable
from registry.models.templates import Template
from registry.models.users import User
from rolecall.layout import Layout
from rolecall.template.content import content_of
from rolecall.template.provenance import Provenance
from rolecall.tokens.snapshot import LOADERS, hash_of
from rolecall.tokens.snapshot import Snapshot as LazySnapshot


class Version(Immutable):
    """An immutable state of a template."""

    template = models.ForeignKey(Template, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=71, db_index=True)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    author = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="versions", help_text="Empty when the site imported it."
    )
    message = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    provenance_source = models.TextField(blank=True)
    provenance_revision = models.TextField(blank=True)
    original_files = ExactJSONField(default=dict, help_text="File name to the hash of an original file.")

    loader = models.CharField(max_length=20)
    file_snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="+")
    transformers_snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="+")

    sources = ExactJSONField(default=dict)
    special_tokens = ExactJSONField(default=dict)
    variables = ExactJSONField(default=dict)
    roles = ExactJSONField(default=list)
    stop_ids = ExactJSONField(default=list)
    stop_strings = ExactJSONField(default=list)
    control_ids = ExactJSONField(default=list)
    allow = ExactJSONField(default=dict)
    config_stops = ExactJSONField(default=dict, help_text="Each config file, and the stop IDs that it named.")
    parsers = ExactJSONField(default=dict, help_text="Each server, and its tool and reasoning parser.")
    authored_reply_format = ExactJSONField(null=True, help_text="Fields that replace the derived format's.")
    response_template = ExactJSONField(null=True, help_text="The model's own, as transformers reads it.")

    layout_kind = models.CharField(max_length=20, blank=True, help_text="Empty when there is no layout.")
    layout_differences = ExactJSONField(default=list)
    separators = ExactJSONField(default=dict, help_text="Role to its prefix and suffix.")
    bos = ExactJSONField(default=str)
    system_handling = models.CharField(max_length=20, blank=True)
    default_system = ExactJSONField(default=str)
    generation_prompt = ExactJSONField(default=str)
    trim = models.BooleanField(default=False)
    layout_tools = ExactJSONField(null=True, help_text="How tools, calls and results are written.")
    layout_reasoning = ExactJSONField(null=True, help_text="How reasoning is written.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["template", "number"], name="version_number_is_unique"),
        ]

    def __str__(self) -> str:
        return f"v{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("registry:version", args=[self.template.name, self.number])

    @property
    def snapshot_hashes(self) -> dict[rolecall.Loader, str]:
        return {loader: digest for loader in LOADERS if (digest := getattr(self, f"{loader}_snapshot_id"))}

    @property
    def snapshot_hash(self) -> str:
        return self.snapshot_hashes[cast(rolecall.Loader, self.loader)]

    @property
    def sources_hash(self) -> str:
        return hash_of(json.dumps(self.sources, sort_keys=True).encode())

    @property
    def layout(self) -> Layout | None:
        """The layout as it was authored or derived at saving. Reading it renders nothing."""
        if not self.layout_kind:
            return None
        return Layout.model_validate({field: getattr(self, name) for field, name in LAYOUT_COLUMNS.items()})

    def to_template(self) -> rolecall.Template:
        """This version in the library's terms. Its tokenizer is read only when it is not cached."""
        return rolecall.Template(
            **content_of(self),
            snapshots={
                loader: LazySnapshot(digest, partial(Snapshot.read, digest))
                for loader, digest in self.snapshot_hashes.items()
            },
            authored_layout=self.layout if self.layout_kind == "authored" else None,
            provenance=Provenance(self.provenance_source, self.provenance_revision),
            config_stops=self.config_stops,
        )


# Each field of a layout, and the column of a version that holds it.
LAYOUT_COLUMNS = {
    "kind": "layout_kind",
    "differences": "layout_differences",
    "turns": "separators",
    "bos": "bos",
    "system": "system_handling",
    "default_system": "default_system",
    "generation_prompt": "generation_prompt",
    "trim": "trim",
    "tools": "layout_tools",
    "reasoning": "layout_reasoning",
}


class Bundle(Immutable):
    """A version's bundle, built when it was saved: serving needs no tokenizer, and vectors never change."""

    version = models.OneToOneField(Version, models.PROTECT, primary_key=True, related_name="bundle")
    hash = models.CharField(max_length=71)
    document = models.TextField()
