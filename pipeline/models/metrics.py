"""Classification metrics, all computed from the predictions."""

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
    hits, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present = actual > 0
    fractions = {
        "precision": (hits, predicted),
        "recall": (hits, actual),
        "specificity": (count - actual - predicted + hits, count - actual),
        "f1": (2 * hits, actual + predicted),
    }
    above_chance = count * hits.sum() - actual @ predicted
    with np.errstate(invalid="ignore"):
        by_class = {name: part / whole for name, (part, whole) in fractions.items()}
        macro = {name: values[present].mean() for name, values in by_class.items()}
        macro["precision"] = np.nan_to_num(by_class["precision"][present]).mean()
        overall = {
            "accuracy": hits.sum() / count,
            "balanced_accuracy": macro["recall"],
            "log_loss": log_loss(labels, probabilities),
            "kappa": above_chance / (count**2 - actual @ predicted),
            "mcc": above_chance / np.sqrt((count**2 - actual @ actual) * (count**2 - predicted @ predicted)),
            "auc": np.mean(
                [_auc(labels == index, probabilities[:, index]) for index in np.flatnonzero(present)]
            ),
            **{f"macro_{name}": value for name, value in macro.items()},
            **{f"micro_{name}": part.sum() / whole.sum() for name, (part, whole) in fractions.items()},
        }
    rows: list[tuple[str, int | None, float]] = [
        (name, None, float(value)) for name, value in overall.items()
    ]
    rows += [
        (name, index, float(value)) for name, values in by_class.items() for index, value in enumerate(values)
    ]
    return [row for row in rows if np.isfinite(row[2])]


def log_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    given = probabilities[np.arange(len(labels)), labels].astype(np.float64)
    return abs(float(np.log(given.clip(LEAST_PROBABILITY, 1)).mean()))


def _auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive sample outscores a negative one, with ties counting half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return beaten.mean() / (2 * len(negatives))
