"""Gets a dataset file from the data folder, or by download into it."""

import hashlib
import os
from pathlib import Path

import pooch

from glnoise.data import sources
from glnoise.errors import UserError

_SECONDS_TO_CONNECT, _SECONDS_OF_SILENCE = 5, 20


class DownloadError(UserError):
    """A dataset file is damaged, or is missing and cannot be downloaded."""

    @classmethod
    def about(cls, file: str, folder: Path, problem: str) -> "DownloadError":
        return cls(
            f"{file} {problem}. Download {sources.url(file)} and save it as {folder / file}, or "
            "choose another data folder with `data_dir` or GLNOISE_DATA."
        )


def data_folder(data_dir: str | os.PathLike[str] | None = None) -> Path:
    """`data_dir`, else `$GLNOISE_DATA`, else the user's cache folder."""
    chosen = data_dir or os.environ.get("GLNOISE_DATA") or pooch.os_cache("glnoise")
    return Path(chosen).expanduser().absolute()


def fetch(file: str, folder: Path) -> bytes:
    """The content of a file of `sources.CHECKSUMS`, verified. A file on disk is never replaced."""
    path, checksum = folder / file, sources.CHECKSUMS[file]
    try:
        if not path.exists():
            _download(file, folder)
        content = path.read_bytes()
    except OSError as error:
        problem = f"cannot be read from or written to the data folder ({error.strerror or error})"
        raise DownloadError.about(file, folder, problem) from error
    if checksum and hashlib.sha256(content).hexdigest() != checksum:
        raise DownloadError.about(file, folder, "is truncated or altered: its checksum is wrong")
    return content


def _download(file: str, folder: Path) -> None:
    import requests  # Slow to import, and most runs download nothing.

    path = folder / file
    path.parent.mkdir(parents=True, exist_ok=True)
    downloader = pooch.HTTPDownloader(
        progressbar=True, chunk_size=2**16, timeout=(_SECONDS_TO_CONNECT, _SECONDS_OF_SILENCE)
    )
    try:
        pooch.retrieve(
            sources.url(file), sources.CHECKSUMS[file], path.name, path.parent, None, downloader
        )
    except requests.RequestException as error:
        reply = error.response
        cause = "the connection failed" if reply is None else f"HTTP status {reply.status_code}"
        problem = f"is not in the data folder and could not be downloaded ({cause})"
        raise DownloadError.about(file, folder, problem) from error
    except ValueError as error:
        problem = "arrived truncated or altered: its checksum is wrong"
        raise DownloadError.about(file, folder, problem) from error
