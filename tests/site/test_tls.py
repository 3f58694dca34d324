"""A service that is reached over TLS must show a certificate that is trusted, and that names it."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from botocore.exceptions import SSLError
from celery import Celery
from kombu.exceptions import OperationalError

from rolecall.errors import FieldError
from rolecall.site import services
from rolecall.site.bucket import BucketStorage
from tests.registry.activity.servers import self_signed
from tests.services import Redis
from tests.site.processes import eventually, free_port


class TlsRedis(Redis):
    """Its certificate names 127.0.0.1, and not localhost."""

    def __init__(self):
        super().__init__()
        self.tls_port, self.certificate = free_port(), self.folder / "redis.pem"
        self_signed(self.certificate, "127.0.0.1")

    def command(self):
        files = ["--tls-cert-file", self.certificate, "--tls-key-file", self.certificate]
        return [*super().command(), "--tls-port", str(self.tls_port), "--tls-auth-clients", "no", *files]

    def tls_url(self, host="127.0.0.1", query=""):
        return f"rediss://{host}:{self.tls_port}/0{query.format(self.certificate)}"


@pytest.fixture(scope="module")
def tls_redis():
    with TlsRedis() as server:
        yield server


@pytest.fixture
def ping(tls_redis, monkeypatch, tmp_path):
    def ping_redis(*arguments):
        monkeypatch.setenv("REDIS_URL", tls_redis.tls_url(*arguments))
        url, options = services.broker(tmp_path)
        app = Celery(broker=url, broker_transport_options=options, set_as_current=False, fixups=[])
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            return connection.default_channel.client.ping()

    return ping_redis


@pytest.mark.parametrize(
    ("host", "query", "reason"),
    [
        ("127.0.0.1", "", "self.signed"),
        ("127.0.0.1", "?ssl_cert_reqs=", "self.signed"),
        ("localhost", "?ssl_ca_certs={}", "Hostname mismatch"),
    ],
)
def test_redis_is_refused_with_an_unknown_certificate_or_that_of_another_host(ping, host, query, reason):
    with pytest.raises(OperationalError, match=reason):
        ping(host, query)


def test_redis_is_trusted_through_a_private_authority_or_when_the_url_says_so(ping):
    assert ping("127.0.0.1", "?ssl_ca_certs={}")
    assert ping("localhost", "?ssl_cert_reqs=none")


@pytest.mark.parametrize("query", ["?ssl_cert_reqs=yes", "?ssl_ca_certs={}.gone"])
def test_a_malformed_tls_option_is_named(ping, query):
    with pytest.raises(FieldError, match=f"{query[1:].partition('=')[0]} in REDIS_URL"):
        ping("127.0.0.1", query)


def test_a_worker_says_why_it_refuses_redis_and_takes_the_authority_in_ssl_cert_file(rolecall, tls_redis):
    given = {"REDIS_URL": tls_redis.tls_url(), "CELERY_BROKER_URL": tls_redis.tls_url()}
    site = rolecall.serve(**given, SSL_CERT_FILE=str(tls_redis.certificate))
    assert [run["state"] for run in site.finished_runs()] == ["succeeded"]
    doubting = rolecall("worker", **given)
    eventually(lambda: "certificate verify failed" in doubting.errors)


class _Found(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.end_headers()


def test_s3_is_refused_until_its_authority_is_named(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), _Found) as server:
        tls = self_signed(tmp_path / "s3.pem", "127.0.0.1")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        variables |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        options = {"bucket_name": "site", "access_key": "key", "secret_key": "secret"}
        try:
            with pytest.raises(SSLError, match="certificate verify failed"):
                BucketStorage(**options).exists("file")
            monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "s3.pem"))
            assert BucketStorage(**options).exists("file")
        finally:
            server.shutdown()


def test_postgres_gets_the_tls_options_of_its_url(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://user@db/rolecall?sslmode=verify-full&sslrootcert=/ca.pem")
    options = services.database(tmp_path)["OPTIONS"]
    assert (options["sslmode"], options["sslrootcert"]) == ("verify-full", "/ca.pem")
