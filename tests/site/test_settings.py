import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from rolecall.errors import FieldError
from rolecall.site import environment, home, reference, services


def test_the_settings_page_is_current(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ROLECALL_MAX_")]:
        monkeypatch.delenv(name)
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text() == reference.page(), "Run: make docs"


def test_every_setting_is_listed():
    declared = {value for value in vars(environment).values() if isinstance(value, environment.Setting)}
    assert declared == set(environment.ALL)


def test_the_secret_is_generated_once_and_kept_private(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        [secret] = set(pool.map(home.secret, [tmp_path] * 8))
    assert len(secret) >= 50
    assert stat.S_IMODE((tmp_path / "secret").stat().st_mode) == 0o600
    assert [path.name for path in tmp_path.iterdir()] == ["secret"]


def test_a_home_that_cannot_be_used_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROLECALL_HOME", str(tmp_path / "file"))
    with pytest.raises(FieldError, match="ROLECALL_HOME"):
        home.folder()


def test_sqlite_from_a_url_also_gets_wal_and_immediate_transactions(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
    config = services.database(tmp_path)
    assert config["NAME"] == f"{tmp_path}/other.db"
    assert config["OPTIONS"]["transaction_mode"] == "IMMEDIATE"
    assert "WAL" in config["OPTIONS"]["init_command"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ROLECALL_LEASE_SECONDS", "soon"),
        ("ROLECALL_WEB_THREADS", "0"),
        ("ROLECALL_MAX_MESSAGES", "many"),
        ("ROLECALL_URL", "rolecall.example.com"),
        ("ROLECALL_PROXIES", "yes"),
        ("DATABASE_URL", "nonsense"),
        ("REDIS_URL", "localhost"),
    ],
)
def test_a_malformed_setting_is_named(tmp_path, monkeypatch, name, value):
    def start():
        environment.validate()
        services.database(tmp_path)
        services.broker(tmp_path)

    monkeypatch.setenv(name, value)
    with pytest.raises(FieldError, match=name):
        start()


@pytest.mark.parametrize("password", ["ab/secret", "12/secret", "12#secret", "12?secret=a", "12/a?secret"])
@pytest.mark.parametrize(("name", "scheme"), [("DATABASE_URL", "postgres"), ("REDIS_URL", "redis")])
def test_a_password_that_needs_escapes_is_explained_and_not_quoted(
    tmp_path, monkeypatch, name, scheme, password
):
    read = services.database if scheme == "postgres" else services.broker
    monkeypatch.setenv(name, f"{scheme}://user:{password}@host/0")
    with pytest.raises(FieldError, match=f"{name} .* write / as %2F") as refusal:
        read(tmp_path)
    assert "secret" not in str(refusal.value)
    monkeypatch.setenv(name, f"{scheme}://user:{quote(password, safe='')}@host/0?client_name=a@b")
    assert read(tmp_path)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CLIENT_SECRET", ""),
        ("ISSUER", "id.example.com"),
        ("ISSUER", "http://id.example.com"),
        ("ROLE", "admin"),
    ],
)
def test_a_malformed_provider_is_named(monkeypatch, name, value):
    for part, text in {
        "ISSUER": "https://id.example.com/realm",
        "CLIENT_ID": "a",
        "CLIENT_SECRET": "b",
    }.items():
        monkeypatch.setenv(f"ROLECALL_OIDC_{part}", text)
    environment.validate()
    monkeypatch.setenv(f"ROLECALL_OIDC_{name}", value)
    with pytest.raises(FieldError, match=f"ROLECALL_OIDC_{name}"):
        environment.validate()


@pytest.mark.parametrize(
    ("url", "proxies", "count"), [("", "", 0), ("https://a", "", 1), ("https://a", "0", 0), ("", "2", 2)]
)
def test_an_https_address_implies_one_proxy(monkeypatch, url, proxies, count):
    monkeypatch.setenv("ROLECALL_URL", url)
    monkeypatch.setenv("ROLECALL_PROXIES", proxies)
    assert environment.proxy_count() == count
