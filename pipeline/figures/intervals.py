"""Intervals for metrics, by resampling parameter values.

The samples at one value share an orbit or its neighbours, so resampling images would overstate the evidence.
"""

import numpy as np

from pipeline.models.metrics import confusion_scores

METRICS = ("accuracy", "balanced_accuracy", "macro_f1", "kappa", "mcc")
RESAMPLES, LEVEL = 2000, 0.95


def intervals(matrices: np.ndarray, repeats: np.ndarray) -> dict[str, tuple[float, float]]:
    """Percentile intervals, from confusion matrices (n, K, K) and how many parameter values have each."""
    total = int(repeats.sum())
    if total < 2:
        return {}
    draws = np.random.default_rng(0).multinomial(total, repeats / total, RESAMPLES)
    scores = confusion_scores(np.tensordot(draws.astype(float), matrices, 1))
    tail = (1 - LEVEL) / 2
    defined = {name: scores[name][np.isfinite(scores[name])] for name in METRICS}
    return {
        name: (float(np.quantile(values, tail)), float(np.quantile(values, 1 - tail)))
        for name, values in defined.items()
        if len(values)
    }
