import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rolecall
from registry.models import Version
from rolecall import bundle
from rolecall.template.content import FIELDS
from rolecall.template.keywords import KEYWORDS, Keywords

BEFORE = "\n    def __post_init__"
NEW_FIELD = "    reply_style: Annotated[Mapping[str, Any] | None, Field(dict[str, Any])] = None\n"
USE_IT = """
import json, sys
from pathlib import Path
import rolecall
from rolecall import bundle
from rolecall.client.folders import cache, reading, writing
from rolecall.comparison.fields import field_changes
from rolecall.merging import merge

plain = rolecall.load("bundle.json")
styled, other = (plain.replace(reply_style={"calls": {"open": tag}}) for tag in ("<a>", "<b>"))
stored = cache.path_of(plain.snapshot.hash, cache.cache.location())
stored.parent.mkdir(parents=True)
stored.write_bytes(plain.snapshot.read())
writing.write(Path("pulled"), styled, "name", "production", 1)
copies = [
    styled.replace(stop_strings=["x"]),
    bundle.parse(bundle.build(styled).to_json()).to_template(),
    reading.read(Path("pulled")).template,
    merge(plain, plain.replace(stop_strings=["x"]), styled).template,
]
json.dump({
    "unset": bundle.build(plain).to_json(),
    "digests": len({plain.digest, styled.digest, other.digest}),
    "copies": [each.reply_style for each in copies],
    "changes": [change.name for change in field_changes(plain, styled)],
    "conflicts": [conflict.field for conflict in merge(plain, styled, other).conflicts],
}, sys.stdout)
"""


def test_type_checkers_know_each_keyword():
    assert tuple(Keywords.__annotations__) == KEYWORDS


def test_a_version_has_a_column_for_each_field():
    assert FIELDS.keys() <= {column.name for column in Version._meta.fields}


def test_one_declaration_adds_a_field_to_the_library(smollm, tmp_path):
    library = tmp_path / "rolecall"
    shutil.copytree(Path(rolecall.__file__).parent, library)
    declaration = library / "template/content.py"
    declaration.write_text(declaration.read_text().replace(BEFORE, NEW_FIELD + BEFORE))
    document = bundle.build(smollm).to_json()
    (tmp_path / "bundle.json").write_text(document, encoding="utf-8")

    environment = os.environ | {"PYTHONPATH": str(tmp_path), "ROLECALL_CACHE": str(tmp_path / "cache")}
    found = json.loads(subprocess.check_output([sys.executable, "-c", USE_IT], cwd=tmp_path, env=environment))

    assert found.pop("unset") == document
    assert found == {
        "digests": 3,
        "copies": [{"calls": {"open": "<a>"}}] * 4,
        "changes": ["Reply style"],
        "conflicts": ["reply_style"],
    }
