"""Classification metrics, all computed from the predictions."""

from typing import Any

import numpy as np

LEAST_PROBABILITY = 1e-15


def score(labels: np.ndarray, probabilities: np.ndarray) -> list[tuple[str, int | None, float]]:
    """(metric, class or None, value) for each metric that is defined on these samples.

    The prediction is the likeliest class. Macro averages and AUC (one against the rest) are over the classes
    that occur in `labels`, and one of them that is never predicted counts as precision 0 there.
    """
    count, class_count = probabilities.shape
    if count == 0:
        return []
    labels = np.asarray(labels, dtype=np.int64)
    cells = labels * class_count + probabilities.argmax(axis=1)
    confusion = np.bincount(cells, minlength=class_count**2).reshape(class_count, -1).astype(np.float64)
    with np.errstate(invalid="ignore"):
        areas = [_auc(labels == index, probabilities[:, index]) for index in np.unique(labels)]
        by_class = {name: part / whole for name, (part, whole) in _fractions(confusion).items()}
    overall: dict[str, Any] = {
        **confusion_scores(confusion),
        "log_loss": log_loss(labels, probabilities),
        "auc": np.mean(areas),
    }
    rows: list[tuple[str, int | None, float]] = [
        (name, None, float(value)) for name, value in overall.items()
    ]
    rows += [
        (name, index, float(value)) for name, values in by_class.items() for index, value in enumerate(values)
    ]
    return [row for row in rows if np.isfinite(row[2])]


@np.errstate(invalid="ignore")
def confusion_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """The overall metrics of matrices (..., actual, predicted), NaN where undefined."""
    fractions = _fractions(np.asarray(confusion, dtype=np.float64))
    (hits, actual), (_, predicted) = fractions["recall"], fractions["precision"]
    count, present = actual.sum(axis=-1), actual > 0
    scores = {}
    for name, (part, whole) in fractions.items():
        values = np.nan_to_num(part / whole) if name == "precision" else part / whole
        scores[f"macro_{name}"] = values.sum(axis=-1, where=present) / present.sum(axis=-1)
        scores[f"micro_{name}"] = part.sum(axis=-1) / whole.sum(axis=-1)

    def discord(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return count**2 - (a * b).sum(axis=-1)

    above_chance = count * hits.sum(axis=-1) - (actual * predicted).sum(axis=-1)
    return {
        "accuracy": scores["micro_recall"],
        "balanced_accuracy": scores["macro_recall"],
        "kappa": above_chance / discord(actual, predicted),
        "mcc": above_chance / np.sqrt(discord(actual, actual) * discord(predicted, predicted)),
        **scores,
    }


def _fractions(confusion: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each class's numerator and denominator."""
    hits, actual, predicted = confusion.diagonal(0, -2, -1), confusion.sum(axis=-1), confusion.sum(axis=-2)
    others = actual.sum(axis=-1, keepdims=True) - actual
    return {
        "precision": (hits, predicted),
        "recall": (hits, actual),
        "specificity": (others - predicted + hits, others),
        "f1": (2 * hits, actual + predicted),
    }


def log_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    given = probabilities[np.arange(len(labels)), labels].astype(np.float64)
    return abs(float(np.log(given.clip(LEAST_PROBABILITY, 1)).mean()))


def _auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive sample outscores a negative one, with ties counting half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return beaten.mean() / (2 * len(negatives))
