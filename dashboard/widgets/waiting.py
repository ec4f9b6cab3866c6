"""Asking the workers for something, from a page."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from dashboard.on_demand.pool import Pool
from dashboard.on_demand.sweeps import Ranges, Recipe, affordable, trial_stretch
from dashboard.on_demand.user_sql import run_query
from dashboard.on_demand.worker import Cap
from lake.root import locate

Result = TypeVar("Result")

ANALYSIS = Cap(90, 4, "Ask for less here, or put it in a study and use `lyapscope run`.")

_pool = Pool()


def compute(
    doing: str, function: Callable[..., Result], *arguments: Any, cap: Cap = ANALYSIS, identity: Any = None
) -> Result:
    job = _pool.submit(cap, function, *arguments, identity=identity)
    with st.spinner(f"{doing}…", show_time=True):
        while not job.wait(0.1):
            st.session_state.get("snapshot")  # lets Streamlit end this run if the viewer has moved on
    return job.result()


def compute_for_download(function: Callable[..., Result], *arguments: Any) -> Result:
    job = _pool.submit(ANALYSIS, function, *arguments)
    job.wait_to_the_end()
    return job.result()


def warm_up() -> None:
    """Start a worker, so that the first query need not wait for one."""
    job = _pool.submit(ANALYSIS, run_query, locate(), "SELECT 1", None)
    threading.Thread(target=job.wait_to_the_end, daemon=True).start()


def within_budget(recipe: Recipe, ranges: Ranges) -> Ranges:
    """The ranges thinned to a few seconds' work. A trial tells how far their orbits must be followed."""
    at_best = affordable(recipe, ranges, 1)
    if not recipe.analysis.converge or not ranges:
        return at_best
    return affordable(recipe, ranges, compute("Trying a few orbits", trial_stretch, recipe, ranges))
