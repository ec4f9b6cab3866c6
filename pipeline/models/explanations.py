"""Where in an image a network looked."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from pipeline.models.backend import Weights, evaluate, keras
from pipeline.models.fast_layers import SelfAttention


def attention_rollout(model: Any, weights: Weights, image: Array) -> Array:
    """Each patch's share in the ViT's last tokens, following attention and the residual paths."""
    blocks = [layer for layer in model.layers if isinstance(layer, SelfAttention)]
    block_inputs = evaluate(keras.Model(model.input, [block.input for block in blocks]), weights, image[None])
    shares = jnp.ones(blocks[0].input.shape[1])
    with keras.StatelessScope([(variable, weights[variable.path]) for variable in model.variables]):
        for block, tokens in reversed(list(zip(blocks, jax.tree.leaves(block_inputs), strict=True))):
            shares = (shares + shares @ block.scores(tokens[0]).mean(0)) / 2
    # The residual paths alone give every patch the same share, which says nothing about the image.
    return shares - shares.min()


def grad_cam(classifier: Any, weights: Weights, feature_map: Array) -> Array:
    """The feature map's channels, weighted by how much each raises the predicted class's logit."""
    feature_map = feature_map.astype(jnp.float32)

    def best_logit(pooled: Array) -> Array:
        return evaluate(classifier, weights, pooled[None]).max()

    return jax.nn.relu(feature_map @ jax.grad(best_logit)(feature_map.mean((0, 1))))
