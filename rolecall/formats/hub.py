"""Fetching a model's tokenizer and configs from the Hugging Face hub. Only model runs fetch weights."""

import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import tqdm

from rolecall import limits
from rolecall.errors import HubUnreachableError, LoadError, RolecallError
from rolecall.formats import hub_cache
from rolecall.formats.model_files import VOCABULARIES, ModelFiles, canonical_name, refuse_mistrals_own
from rolecall.io.text import read_file
from rolecall.template.provenance import Provenance

Progress = Callable[[str, float], None]

_WORD = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}"
_NAME = re.compile(
    rf"(?:(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/)?(?P<repo>{_WORD}(?:/{_WORD})?)"
    r"(?:@(?P<revision>\w[\w./-]*)|/(?:tree|blob|commit)/(?P<linked>\w[\w.%-]*)(?:/.*)?|/)?(?:[?#].*)?",
    re.ASCII,
)
_TIMEOUT_SECONDS = 15
_AT_ONCE = 8
_TOKEN = "set HF_TOKEN to a token that can read it"


class _Listing(NamedTuple):
    commit: str
    sizes: dict[str, int]


def _no_progress(step: str, done: float) -> None:
    pass


def parse_name(name: str) -> tuple[str, str | None]:
    """The repository and revision in `org/model`, `org/model@revision` or a link to a model's page."""
    match = _NAME.fullmatch(name.strip())
    revision = match and (match["revision"] or unquote(match["linked"] or ""))
    if not match or ".." in name + (revision or ""):
        raise LoadError(f"{name[:200]!r} is not a hub name, such as HuggingFaceTB/SmolLM2-135M-Instruct.")
    return match["repo"], revision or None


def download(name: str, progress: Progress = _no_progress) -> ModelFiles:
    """The hub's client honours `HF_TOKEN` and `HF_ENDPOINT`. Offline, a cache with all the files serves."""
    repo, revision = parse_name(name)
    try:
        listing = _list(repo, revision, progress)
    except HubUnreachableError as error:
        with _unreachable(error):
            folder, files = hub_cache.whole(repo, revision, _deciding_tokens, for_tokens=True)
        return _read(repo, folder, files)
    return _download(repo, revision, listing, progress)


def latest_commit(repo: str) -> str:
    """Where the default branch is now. Only the hub can tell, so the cache never answers."""
    with _explaining(repo, None):
        return _commit(repo, huggingface_hub.model_info(repo, timeout=_TIMEOUT_SECONDS).sha)


def download_commit(repo: str, commit: str, progress: Progress = _no_progress) -> ModelFiles:
    """All of a commit's files, or an error. The cache never stands in for the hub."""
    return _download(repo, commit, _list(repo, commit, progress), progress)


def download_matching(repo: str, revision: str | None, patterns: list[str]) -> Path:
    """A folder in the hub's cache, named after the commit, that holds all the files which match."""

    def choose(files: Collection[str]) -> list[str]:
        return [file for file in files if any(fnmatchcase(file, pattern) for pattern in patterns)]

    try:
        listing = _list(repo, revision, _no_progress)
    except HubUnreachableError as error:
        with _unreachable(error):
            return hub_cache.whole(repo, revision, choose, for_tokens=False)[0]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(partial(_fetch, repo, listing.commit), choose(listing.sizes)))
    hub_cache.remember(repo, revision, listing.commit, listing.sizes)
    return hub_cache.snapshot(repo, listing.commit)


@contextmanager
def _explaining(repo: str, revision: str | None, file: str | None = None) -> Iterator[None]:
    try:
        yield
    except RolecallError:
        raise
    except Exception as error:
        raise _explained(repo, revision, file, error) from error


def _list(repo: str, revision: str | None, progress: Progress) -> _Listing:
    progress("Listing the model's files", 0)
    with _explaining(repo, revision):
        info = huggingface_hub.model_info(
            repo, revision=revision, files_metadata=True, timeout=_TIMEOUT_SECONDS
        )
    return _Listing(_commit(repo, info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()})


def _commit(repo: str, sha: str | None) -> str:
    if not (sha and re.fullmatch("[0-9a-f]{40,64}", sha)):
        raise LoadError(f"The hub did not name a commit for {repo}.")
    return sha


def _deciding_tokens(files: Collection[str]) -> list[str]:
    unused = VOCABULARIES[1:] if "tokenizer.json" in files else ()
    return [file for file in files if canonical_name(file) == file and file not in unused]


def _download(repo: str, revision: str | None, listing: _Listing, progress: Progress) -> ModelFiles:
    """Once the hub has named a commit, an older one in the cache is no answer."""
    refuse_mistrals_own([file for file in listing.sizes if not file.endswith(".gguf")])
    files = _deciding_tokens(listing.sizes)
    limits.TOKENIZER.check(sum(listing.sizes[file] for file in files))
    for index, file in enumerate(files):
        progress(f"Downloading {file}", index / len(files))
        _fetch(repo, listing.commit, file)
    hub_cache.remember(repo, revision, listing.commit, listing.sizes)
    return _read(repo, hub_cache.snapshot(repo, listing.commit), files)


def _fetch(repo: str, commit: str, file: str) -> None:
    with _explaining(repo, commit, file):
        huggingface_hub.hf_hub_download(repo, file, revision=commit, tqdm_class=_NoBar)
    if not (hub_cache.snapshot(repo, commit) / file).is_file():
        raise LoadError(f"The hub sent {file} of {repo} from another commit than {commit}. Try again.")


def _read(repo: str, folder: Path, files: list[str]) -> ModelFiles:
    named = [(file, read_file(folder / file, limits.TOKENIZER)) for file in files]
    return ModelFiles.collect(named, Provenance(repo, folder.name))


class _NoBar(tqdm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"disable": True})  # type: ignore[no-untyped-call]


@contextmanager
def _unreachable(error: HubUnreachableError) -> Iterator[None]:
    """Add to the error why the cache cannot stand in for the hub."""
    try:
        yield
    except LoadError as lack:
        raise HubUnreachableError(f"{error} {lack}") from error


def _explained(repo: str, revision: str | None, file: str | None, error: BaseException) -> LoadError:
    if isinstance(error, errors.LocalEntryNotFoundError):
        error = error.__cause__ or error  # The client reports most answers on a file as a lost connection.
    if isinstance(error, errors.GatedRepoError):
        return LoadError(f"{repo} is gated. Accept its terms at https://huggingface.co/{repo}, and {_TOKEN}.")
    if isinstance(error, errors.RevisionNotFoundError):
        return LoadError(f"{repo} has no revision {revision!r}.")
    if isinstance(error, errors.HFValidationError):
        return LoadError(f"{repo!r} is not a valid hub name.")
    if isinstance(error, OSError) and error.filename:
        return LoadError(f"{repo} cannot be stored in {error.filename}: {error.strerror}.")
    response: Any = getattr(error, "response", None)
    status = getattr(response, "status_code", None)
    if isinstance(error, errors.RepositoryNotFoundError):
        return LoadError(_absent(repo, None, None))
    if status == 404:
        return LoadError(_absent(repo, revision, file))
    if status in (401, 403):
        return LoadError(_refused(repo, file, status, response.headers.get("X-Error-Message", "")[:300]))
    cause = f"HTTP {status}" if status else str(error).split("\n")[0][:200] or type(error).__name__
    if isinstance(error, errors.OfflineModeIsEnabled):
        cause = "HF_HUB_OFFLINE is set"
    subject, why = f"{file} of {repo}" if file else repo, ", too many requests" * (status == 429)
    return HubUnreachableError(f"The hub could not be reached for {subject} ({cause}{why}).")


def _absent(repo: str, revision: str | None, file: str | None) -> str:
    if file:
        return f"The hub lists {file} in {repo}, but does not have it (HTTP 404)."
    if revision:  # A mirror does not say which of the two it lacks.
        return f"The hub has no model {repo} with a revision {revision!r}."
    return f"The hub has no model named {repo}. Check the spelling; if it is private, {_TOKEN}."


def _refused(repo: str, file: str | None, status: int, said: str) -> str:
    answer = f"HTTP {status}: {said}" if said else f"HTTP {status}"
    if not file:
        return f"The hub refused {repo} ({answer}). Check the spelling; if it is gated or private, {_TOKEN}."
    return (
        f"The hub refused {file} of {repo} ({answer}). If the model is gated or private, {_TOKEN}. "
        "A fine-grained token needs its permission for gated repositories."
    )
