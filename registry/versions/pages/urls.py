from django.urls import path

from registry.base.converters import NAME
from registry.versions.pages import (
    cases,
    comparisons,
    forks,
    imports,
    labels,
    rules,
    templates,
    upstream,
    versions,
    vocabulary,
)

_LABEL = f"templates/{NAME}/labels/<slug:label>"
_VERSION = f"templates/{NAME}/versions/<int:number>"
_CASE = f"{_VERSION}/cases/<int:case_id>"

urlpatterns = [
    path("templates/", templates.template_list, name="templates"),
    path(f"templates/{NAME}/", versions.version_page, name="template"),
    path(f"templates/{NAME}/compare/", comparisons.compare, name="compare"),
    path(f"templates/{NAME}/compare/checks/", comparisons.compare_checks, name="compare-checks"),
    path(f"templates/{NAME}/compare/tokens/", comparisons.compare_tokens, name="compare-tokens"),
    path(f"{_LABEL}/", labels.label_page, name="label"),
    path(f"{_LABEL}/remove/", labels.remove_label, name="remove-label"),
    path(f"{_LABEL}/roll-back/", labels.roll_back, name="roll-back"),
    path(f"{_VERSION}/", versions.version_page, name="version"),
    path(f"{_CASE}/delete/", cases.delete, name="delete-case"),
    path(f"{_CASE}/pin/", cases.pin, name="pin-case"),
    path(f"{_CASE}/unpin/", cases.unpin, name="unpin-case"),
    path(f"{_VERSION}/checks/", versions.version_checks, name="version-checks"),
    path(f"{_VERSION}/fork/", forks.fork, name="fork"),
    path(f"{_VERSION}/label/", labels.set_label, name="set-label"),
    path("import/", imports.import_form, {"tab": "hub"}, name="import"),
    path("import/files/", imports.import_form, {"tab": "files"}, name="upload"),
    path("import/template/", imports.import_form, {"tab": "template"}, name="import-template"),
    path("rules/", rules.rule_list, name="rules"),
    path("rules/<slug:name>/", rules.rule_page, name="rule"),
    path(f"templates/{NAME}/upstream/check/", upstream.check, name="check-upstream"),
    path(f"templates/{NAME}/upstream/follow/", upstream.follow, name="follow-upstream"),
    path(f"{_VERSION}/vocabulary/", vocabulary.edit, {"tab": "tokens"}, name="vocabulary"),
    path(f"{_VERSION}/vocabulary/take/", vocabulary.edit, {"tab": "take"}, name="vocabulary-take"),
    path(f"{_VERSION}/vocabulary/files/", vocabulary.edit, {"tab": "files"}, name="vocabulary-files"),
    path(f"{_VERSION}/vocabulary/notes/", vocabulary.notes, name="vocabulary-notes"),
]
