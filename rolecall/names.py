"""What a template in a registry may be called. Its name is also part of an address, and a folder's name."""

import re
import unicodedata

LIMIT = 100
PATTERN = r"[a-z0-9][a-z0-9_-]*(?:\.[a-z0-9_-]+)*"
# A command takes an argument that ends so for a file.
_FILE_ENDINGS = (".gguf", ".jinja", ".json", ".jsonl", ".model", ".parquet", ".safetensors", ".toml")


def problem_of(name: str) -> str:
    """How a sentence about the name goes on, or nothing if the name is fine."""
    if len(name) > LIMIT or not re.fullmatch(PATTERN, name):
        return (
            f"must start with a letter or digit, and hold at most {LIMIT} letters, digits, hyphens, "
            "underscores and dots, with no dot at its end or beside another"
        )
    if name.endswith(_FILE_ENDINGS):
        return f"cannot end in .{name.rpartition('.')[2]}, since commands would take it for a file"
    return ""


def after(model: str) -> str:
    """The name nearest to a model's, with room left for a number."""
    plain = unicodedata.normalize("NFKD", model).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9_.]+|\.{2,}", "-", plain).lstrip("-_.")[: LIMIT - 10].rstrip("-_.")
    return "-".join(name.rsplit(".", 1)) if name.endswith(_FILE_ENDINGS) else name or "model"
