"""The lake as it was published at one moment, shared by all viewers, with its query results remembered."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import streamlit as st

from lake.manifest import lake_version, read_manifests
from lake.queries.fetch import Connection
from lake.root import locate
from lake.views import Limits, connect_confined

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_REMEMBERED = 256
_REMEMBERED_LARGE = 8


class Snapshot:
    def __init__(self, root: Path, version: object) -> None:
        self.root, self.version = root, version
        self.manifests = read_manifests(root)
        connection = connect_confined(root, Limits())

        def run(query: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
            return query(connection, *arguments, **keywords)

        self._run: Callable[..., Any] = lru_cache(_REMEMBERED)(run)
        self._run_large: Callable[..., Any] = lru_cache(_REMEMBERED_LARGE)(run)

    def read(
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """A named query's result, which other viewers share and so must not be changed."""
        return self._run(query, *arguments, **keywords)

    def read_large(
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """The same for whole sweeps and signals, of which only a few are remembered."""
        return self._run_large(query, *arguments, **keywords)


@st.cache_resource(max_entries=2, show_spinner=False)
def _snapshot_of(root: str, version: object) -> Snapshot:
    return Snapshot(Path(root), version)


def take_snapshot() -> None:
    """Called once as a page starts, so that all of it shows one version."""
    root = locate()
    st.session_state["snapshot"] = _snapshot_of(str(root), lake_version(root))


def snapshot() -> Snapshot:
    return st.session_state["snapshot"]
