"""What people give as a source once they have exported or pulled."""

import pytest

import rolecall
from rolecall import exporting
from rolecall.errors import HubUnreachableError, LoadError
from rolecall.formats.export import Export


@pytest.mark.parametrize("file", ["chat_template.jinja", "Modelfile"])
def test_an_export_without_a_tokenizer_points_to_its_source(file, tmp_path):
    exporting.write(Export(files={file: b"x"}), tmp_path)
    with pytest.raises(LoadError, match=r"is an export for a server.*what it was exported from"):
        rolecall.load(tmp_path)


def test_a_name_without_an_owner_may_be_a_registrys(monkeypatch):
    def unreachable(name):
        raise HubUnreachableError("No hub.")

    monkeypatch.setattr("rolecall.formats.hub.download", unreachable)
    with pytest.raises(HubUnreachableError, match=r"no file or folder 'shop'\. No hub.*`rolecall pull shop`"):
        rolecall.load("shop")
    with pytest.raises(HubUnreachableError, match=r"^No hub\.$"):
        rolecall.load("org/shop")
