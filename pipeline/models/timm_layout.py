"""Finds each Keras variable among the tensors of timm, the PyTorch library whose weights the hub holds."""

import re

import numpy as np

_SUFFIXES = {
    "kernel": "weight",
    "bias": "bias",
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


def _branches(*names: str) -> list[str]:
    return [f"branch{name}" for name in " ".join(names).split()]


_INCEPTION_BLOCKS = {
    "5b 5c 5d": _branches("1x1 5x5_1 5x5_2 3x3dbl_1 3x3dbl_2 3x3dbl_3 _pool"),
    "6a": _branches("3x3 3x3dbl_1 3x3dbl_2 3x3dbl_3"),
    "6b 6c 6d 6e": _branches("1x1 7x7_1 7x7_2 7x7_3", *(f"7x7dbl_{n}" for n in range(1, 6)), "_pool"),
    "7a": _branches("3x3_1 3x3_2 7x7x3_1 7x7x3_2 7x7x3_3 7x7x3_4"),
    "7b 7c": _branches("1x1 3x3_1 3x3_2a 3x3_2b 3x3dbl_1 3x3dbl_2 3x3dbl_3a 3x3dbl_3b _pool"),
}
# Keras only numbers Inception's layers, in this order.
_INCEPTION_UNITS = [f"Conv2d_{name}" for name in ("1a_3x3", "2a_3x3", "2b_3x3", "3b_1x1", "4a_3x3")] + [
    f"Mixed_{block}.{branch}"
    for blocks, branches in _INCEPTION_BLOCKS.items()
    for block in blocks.split()
    for branch in branches
]
_MOBILENET_BLOCKS = [
    f"blocks.{stage}.{repeat}" for stage, count in enumerate((1, 2, 3, 4, 3, 3, 1)) for repeat in range(count)
]


def _densenet(layer: str) -> str:
    if found := re.fullmatch(r"conv(\d)_block(\d+)_(.+)", layer):
        part = {"0_bn": "norm1", "1_conv": "conv1", "1_bn": "norm2", "2_conv": "conv2"}[found[3]]
        return f"features.denseblock{int(found[1]) - 1}.denselayer{found[2]}.{part}"
    if found := re.fullmatch(r"pool(\d)_(.+)", layer):
        return f"features.transition{int(found[1]) - 1}.{found[2].replace('bn', 'norm')}"
    return {"conv1_conv": "features.conv0", "conv1_bn": "features.norm0", "bn": "features.norm5"}[layer]


def _vgg(layer: str, block_depths: tuple[int, ...]) -> str:
    block, convolution = (int(number) - 1 for number in re.findall(r"\d", layer))
    # PyTorch counts each activation and each pooling as a layer.
    return f"features.{2 * (sum(block_depths[:block]) + convolution) + block}"


def _inception(layer: str) -> str:
    kind, number = re.findall(r"(conv2d|batch_normalization)_?(\d*)", layer)[0]
    return f"{_INCEPTION_UNITS[int(number or 0)]}.{'conv' if kind == 'conv2d' else 'bn'}"


def _mobilenet(layer: str) -> str:
    if found := re.fullmatch(r"block_(\d+)_([a-z]+)(_BN)?", layer):
        position = ("expand", "depthwise", "project").index(found[2])
        part = f"bn{position + 1}" if found[3] else ("conv_pw", "conv_dw", "conv_pwl")[position]
        return f"{_MOBILENET_BLOCKS[int(found[1])]}.{part}"
    return {
        "Conv1": "conv_stem",
        "bn_Conv1": "bn1",
        "expanded_conv_depthwise": "blocks.0.0.conv_dw",
        "expanded_conv_depthwise_BN": "blocks.0.0.bn1",
        "expanded_conv_project": "blocks.0.0.conv_pw",
        "expanded_conv_project_BN": "blocks.0.0.bn2",
        "Conv_1": "conv_head",
        "Conv_1_bn": "bn2",
    }[layer]


MODULE_NAMES = {
    "densenet121": _densenet,
    "vgg16": lambda layer: _vgg(layer, (2, 2, 3, 3, 3)),
    "vgg19": lambda layer: _vgg(layer, (2, 2, 4, 4, 4)),
    "inceptionv3": _inception,
    "mobilenetv2": _mobilenet,
}


def tensor_name(network: str, path: str) -> str:
    layer, variable = path.split("/")
    return f"{MODULE_NAMES[network](layer)}.{_SUFFIXES[variable]}"


def keras_order(path: str, tensor: np.ndarray) -> np.ndarray:
    """PyTorch keeps a kernel as (out, in, rows, columns), and a depthwise one has its channels first."""
    if tensor.ndim != 4:
        return tensor
    return tensor.transpose((2, 3, 0, 1) if "depthwise" in path else (2, 3, 1, 0))
