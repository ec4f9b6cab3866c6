"""Signals to images, and image files back to arrays."""

import zlib
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from pipeline.imaging.scaling import unit_range
from pipeline.imaging.settings import ImageSettings


def render(signal: ArrayLike, settings: ImageSettings) -> np.ndarray:
    """The image as (size, size, 3) bytes. It depends on the signal's shape, not on its unit or offset."""
    return np.array(_palette_image(signal, settings).convert("RGB"))


def render_png(signal: ArrayLike, settings: ImageSettings) -> bytes:
    file = BytesIO()
    _palette_image(signal, settings).save(file, "PNG", compress_type=zlib.Z_RLE)
    return file.getvalue()


def read_images(paths: Sequence[Path | str], size: int | None = None) -> np.ndarray:
    """PNG files as (count, height, width, 3) bytes, resized to `size` a side if it is given."""
    images = []
    for path in paths:
        with Image.open(path, formats=["PNG"]) as file:
            image = file.convert("RGB")
        images.append(np.asarray(image.resize((size, size), Image.Resampling.BILINEAR) if size else image))
    return np.stack(images) if images else np.empty((0, size or 0, size or 0, 3), np.uint8)


def _palette_image(signal: ArrayLike, settings: ImageSettings) -> Image.Image:
    kind = settings.module
    values, _ = unit_range(signal)
    image = Image.fromarray(kind.draw(values, settings.side, settings))
    image.putpalette(kind.COLOURS.tobytes())
    return image
