"""Reading the Dockerfile and compose.yaml, to do with plain processes what an engine would do."""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.deploy.visitor import URL
from tests.programs import require
from tests.services import Postgres, Redis

ROOT = Path(__file__).parents[2]
REQUIRED = ("ROLECALL_URL", "ROLECALL_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD")


def instructions(name):
    """What follows each such instruction in the Dockerfile."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)


def copied():
    lines = [shlex.split(line) for line in instructions("COPY") if not line.startswith("--from")]
    return {source: target for *sources, target in lines for source in sources}


def copy_sources(folder):
    folder.mkdir()
    for source, target in copied().items():
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, folder / target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / source, folder / target)
    return folder


def image_environment():
    return dict(pair.split("=", 1) for line in instructions("ENV") for pair in shlex.split(line))


def answers():
    """What an operator writes into .env."""
    return {name: secrets.token_hex(32) for name in REQUIRED} | {"ROLECALL_URL": URL}


def compose_config(folder, values):
    """Runs Compose itself, on the example .env with these values filled in. It needs no engine."""
    shutil.copy(ROOT / "compose.yaml", folder)
    example = (ROOT / ".env.example").read_text()
    filled = re.sub(r"^(\w+)=$", lambda line: line[0] + values.get(line[1], ""), example, flags=re.MULTILINE)
    (folder / ".env").write_text(filled)
    words = [require("docker-compose"), "--profile", "*", "config", "--format", "json"]
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)


def services(folder, values):
    result = compose_config(folder, values)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


class ComposedPostgres(Postgres):
    """With the service's options, and its account and database as the image's entry point makes them."""

    def __init__(self, service):
        super().__init__()
        self._service = service

    def command(self):
        return super().command() + self._service["command"][1:]

    def __enter__(self):
        import psycopg

        super().__enter__()
        given = self._service["environment"]
        name = given["POSTGRES_DB"]
        (self.folder / "data/pg_hba.conf").write_text(
            f"host {name} all 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        )
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"ALTER ROLE {given['POSTGRES_USER']} PASSWORD '{given['POSTGRES_PASSWORD']}'")
            connection.execute(f"CREATE DATABASE {name}")
            connection.execute("SELECT pg_reload_conf()")
        return self


class ComposedRedis(Redis):
    def __init__(self, service):
        super().__init__()
        self._service = service

    def command(self):
        return super().command() + self._service["command"][1:]

    def answers(self):
        import redis

        try:
            with redis.Redis(port=self.port, host="127.0.0.1", retry=None) as client:
                client.ping()
        except redis.ConnectionError as error:
            return isinstance(error, redis.AuthenticationError)
        raise AssertionError("Redis asks for no password")
