"""A cache of files from public GitHub repositories, each pinned by commit and checksum."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from mdplm.errors import optional_import

HOST = "https://raw.githubusercontent.com"


def data_package(name: str) -> Any:
    """Imports a package of the ``data`` extra."""
    return optional_import(name, "The real data sets need", name)


def cache_folder() -> Path:
    folder = os.environ.get("MDPLM_DATA") or data_package("pooch").os_cache("mdplm")
    return Path(folder).expanduser().absolute()


@dataclass(frozen=True)
class RemoteFile:
    repository: str
    commit: str
    path: str
    sha256: str

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{self.path}"

    def fetch(self) -> Path:
        """The cached file, downloaded first if it is absent or fails its checksum."""
        pooch, target = data_package("pooch"), cache_folder() / PurePosixPath(self.path).name
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", target.name, target.parent)
        # Network errors are OSErrors. A download that fails its checksum is a ValueError.
        except (OSError, ValueError) as error:
            state = "has the wrong checksum" if target.is_file() else "is not in the cache"
            raise OSError(
                f"{target.name} {state}, and downloading it failed ({type(error).__name__}).\n"
                f"Get {self.url}\n(SHA-256 {self.sha256})\nand save it as {target}\n"
                "or set the environment variable MDPLM_DATA to a folder that holds it."
            ) from error
        return target
