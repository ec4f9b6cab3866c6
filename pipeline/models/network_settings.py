"""What describes a network and its training. A setting left out takes its paper's value."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from pipeline.errors import InputError, unknown

VERSION = 1

NetworkName = Literal["vit", "densenet121", "vgg16", "vgg19", "inceptionv3", "mobilenetv2", "xception"]
Augmentation = Literal["rotate", "zoom", "shift", "noise", "time-shift"]
Pooling = Literal["flatten", "time", "mean"]
Schedule = Literal["constant", "cosine"]

# Keras's own download of ImageNet weights, as opposed to a hub id or a file.
KERAS_WEIGHTS = "imagenet"
DEFAULT_WEIGHTS = {
    "densenet121": "timm/densenet121.tv_in1k",
    "vgg16": "timm/vgg16.tv_in1k",
    "vgg19": KERAS_WEIGHTS,
    "inceptionv3": "timm/inception_v3.tv_in1k",
    "mobilenetv2": "timm/mobilenetv2_100.ra_in1k",
    "xception": KERAS_WEIGHTS,
}
WEIGHTS_SUFFIXES = (".safetensors", ".h5")
MAX_TOKENS = 4096

_SMALLEST_INPUT = {"vit": 1, "inceptionv3": 75, "xception": 71}
_VIT_SHAPE = {
    "patch_size": 16,
    "width": 64,
    "depth": 8,
    "attention_heads": 4,
    "mlp_width": 128,
    "encoder_dropout": 0.1,
    "pooling": "flatten",
}
_VIT_TRAINING = {
    "input_size": 224,
    "dense_widths": (256, 128),
    "epochs": 100,
    "batch_size": 32,
    "weight_decay": 1e-4,
    "l2": 0.0,
    "patience": 0,
}
_CNN_TRAINING = {
    "input_size": 256,
    "dense_widths": (),
    "epochs": 50,
    "batch_size": 64,
    "weight_decay": 0.0,
    "l2": 1e-4,
    "patience": 5,
}
# Stands for the paper's value until __post_init__ fills it in.
_PAPER: Any = None


@dataclass(frozen=True)
class NetworkSettings:
    network: NetworkName = "vit"
    weights: str | None = None
    fine_tune: bool = False
    input_size: int | tuple[int, int] = _PAPER
    dense_widths: tuple[int, ...] = _PAPER
    dropout: float = 0.5
    epochs: int = _PAPER
    batch_size: int = _PAPER
    learning_rate: float = 1e-4
    schedule: Schedule = "constant"
    weight_decay: float = _PAPER
    l2: float = _PAPER
    patience: int = _PAPER
    augment: tuple[Augmentation, ...] = _PAPER
    seed: int = 0
    # The ViT's shape; None for a CNN.
    patch_size: int | tuple[int, int] | None = None
    width: int | None = None
    depth: int | None = None
    attention_heads: int | None = None
    mlp_width: int | None = None
    encoder_dropout: float | None = None
    pooling: Pooling | None = None

    def __post_init__(self) -> None:
        _check_choice("network", self.network, NetworkName)
        if not isinstance(self.fine_tune, bool):
            raise InputError(f"fine_tune = {self.fine_tune!r}: expected true or false.")
        if not isinstance(self.weights, str | None):
            raise InputError(f"weights = {self.weights!r}: expected a hub id or a path, in quotes.")
        self._refuse_foreign_settings()
        self._fill_defaults()
        self._check_training()
        if self.network == "vit":
            self._check_vit()

    @property
    def frozen(self) -> bool:
        return self.network != "vit" and not self.fine_tune

    @property
    def keras_layout(self) -> bool:
        """Whether the pretrained weights are Keras's, as opposed to timm's."""
        return self.weights == KERAS_WEIGHTS or str(self.weights).lower().endswith(".h5")

    @property
    def input_shape(self) -> tuple[int, int]:
        """Height and width to which images are resized."""
        return _pair(self.input_size)

    @property
    def patch_shape(self) -> tuple[int, int]:
        return _pair(self.patch_size)

    @property
    def token_grid(self) -> tuple[int, int]:
        return self.input_shape[0] // self.patch_shape[0], self.input_shape[1] // self.patch_shape[1]

    def feature_settings(self) -> dict[str, Any]:
        """All that a frozen network's features depend on, with `weights_fingerprint`."""
        return {"network": self.network, "weights": self.weights, "input_size": self.input_shape}

    def _refuse_foreign_settings(self) -> None:
        if self.network == "vit":
            if self.weights is not None or self.fine_tune:
                raise InputError("The ViT trains from scratch: remove `weights` and `fine_tune`.")
            return
        for name in _VIT_SHAPE:
            if getattr(self, name) is not None:
                raise InputError(f"`{name}` is a setting of the ViT, not of {self.network}: remove it.")
        if self.frozen and self.augment:
            raise InputError(
                f"A frozen {self.network} sees each image once, so `augment` would do nothing: "
                "remove it or set fine_tune = true."
            )

    def _fill_defaults(self) -> None:
        defaults: dict[str, Any] = {"augment": ("rotate", "zoom", "shift", "noise") if self.fine_tune else ()}
        if self.network == "vit":
            defaults |= _VIT_TRAINING | _VIT_SHAPE
        else:
            defaults |= _CNN_TRAINING | {"weights": DEFAULT_WEIGHTS[self.network]}
        for name, default in defaults.items():
            value = getattr(self, name)
            value = default if value is None else value
            object.__setattr__(self, name, tuple(value) if isinstance(value, list) else value)

    def _check_training(self) -> None:
        _check_size("input_size", self.input_size, _SMALLEST_INPUT.get(self.network, 32))
        _check_whole("epochs", self.epochs, 1, 100_000)
        _check_whole("batch_size", self.batch_size, 1, 65_536)
        _check_whole("patience", self.patience, 0, 100_000)
        _check_whole("seed", self.seed, 0, 2**31 - 1)
        for name in ("dense_widths", "augment"):
            if not isinstance(getattr(self, name), tuple):
                raise InputError(f"{name} = {getattr(self, name)!r}: expected a list, in square brackets.")
        _check_whole("the length of dense_widths", len(self.dense_widths), 0, 16)
        for units in self.dense_widths:
            _check_whole("dense_widths", units, 1, 16_384)
        for name in ("dropout", "learning_rate", "weight_decay", "l2"):
            _check_fraction(name, getattr(self, name))
        if self.learning_rate == 0:
            raise InputError("learning_rate = 0 learns nothing: give a positive number, such as 0.0001.")
        _check_choice("schedule", self.schedule, Schedule)
        for augmentation in self.augment:
            _check_choice("augmentation", augmentation, Augmentation)

    def _check_vit(self) -> None:
        _check_size("patch_size", self.patch_size, 1)
        _check_whole("width", self.width, 1, 4096)
        _check_whole("depth", self.depth, 1, 64)
        _check_whole("attention_heads", self.attention_heads, 1, 64)
        _check_whole("mlp_width", self.mlp_width, 1, 16_384)
        _check_fraction("encoder_dropout", self.encoder_dropout)
        _check_choice("pooling", self.pooling, Pooling)
        if self.width and self.attention_heads and self.width % self.attention_heads:
            raise InputError(
                f"width = {self.width}: expected a multiple of attention_heads = {self.attention_heads}."
            )
        if any(side % patch for side, patch in zip(self.input_shape, self.patch_shape, strict=True)):
            raise InputError(
                f"patch_size = {self.patch_size} doesn't divide input_size = {self.input_size}: "
                "change one so that whole patches cover the image."
            )
        if math.prod(self.token_grid) > MAX_TOKENS:
            raise InputError(
                f"patch_size = {self.patch_size} makes {math.prod(self.token_grid)} patches, "
                f"and the limit is {MAX_TOKENS}: use larger patches or a smaller input_size."
            )


def weights_file(settings: NetworkSettings) -> Path | None:
    """The file that `weights` names; None when it names a download, or for the ViT."""
    if settings.weights is None or not settings.weights.lower().endswith(WEIGHTS_SUFFIXES):
        return None
    path = Path(settings.weights).expanduser()
    if not path.is_file():
        raise InputError(
            f"The weights file {settings.weights!r} doesn't exist: correct the path, "
            f"or remove `weights` to download {settings.network}'s."
        )
    return path


def weights_fingerprint(settings: NetworkSettings) -> str:
    """Changes when the starting weights do: a named file's content hash, else the download's name."""
    path = weights_file(settings)
    if path is None:
        return settings.weights or ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _pair(size: Any) -> tuple[int, int]:
    return size if isinstance(size, tuple) else (size, size)


def _check_choice(what: str, value: Any, choices: Any) -> None:
    if value not in get_args(choices):
        raise unknown(what, str(value), get_args(choices))


def _check_whole(name: str, value: Any, lowest: int, highest: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not lowest <= value <= highest:
        raise InputError(f"{name} = {value!r}: expected a whole number from {lowest} to {highest}.")


def _check_size(name: str, size: Any, lowest: int) -> None:
    if len(_pair(size)) != 2:
        raise InputError(f"{name} = {list(size)}: expected one number of pixels, or [height, width].")
    for side in _pair(size):
        _check_whole(name, side, lowest, 2048)


def _check_fraction(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1:
        raise InputError(f"{name} = {value!r}: expected a number from 0 up to, but not including, 1.")
