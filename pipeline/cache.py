"""Where compiled code is kept: it is run when loaded, so it stays out of lakes and the package."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("LYAPSCOPE_CACHE") or user_cache_path("lyapscope")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
