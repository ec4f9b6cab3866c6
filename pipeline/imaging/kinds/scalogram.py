"""Wavelet magnitudes scaled to 0..1, with time across and the highest frequency on top."""

import numpy as np
from PIL import Image

from pipeline.imaging.colours import JET
from pipeline.imaging.scalogram import magnitudes
from pipeline.imaging.settings import ImageSettings

SIZE = 224
COLOURS = JET


def draw(values: np.ndarray, size: int, settings: ImageSettings) -> np.ndarray:
    rows = magnitudes(values, settings.wavelet, settings.voices, min(size, len(values)))
    picture = np.asarray(Image.fromarray(rows).resize((size, size), Image.Resampling.BILINEAR))
    low, span = picture.min(), np.ptp(picture)
    return ((picture - low) * ((len(COLOURS) - 1) / (span or 1)) + 0.5).astype(np.uint8)
