"""Where flow injection's vectors start: from what the model makes of each channel's name."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from motionlens.core.example import Example
from motionlens.core.flow import CHANNELS
from motionlens.core.modirect import CARDINALS
from motionlens.models.backbone import Backbone
from motionlens.models.features import features_of, plain_visual
from motionlens.models.frames import load_frames
from motionlens.models.injection import FlowInjection

_SENTENCE = "User: In the video the object is moving"
_EMBEDDING_SIZE, _STATE_SIZE = 0.4, 1.5  # of a vector, beside a visual token


@torch.no_grad()
def new_injection(
    backbone: Backbone, sample: Sequence[Example], cache: Path | None, detailed: bool
) -> FlowInjection:
    """Start an injection whose vectors are sized by the visual tokens of the scene `sample`.

    The four directions are in every step, and are soon learned from their words' embeddings. Each
    of the other channels comes seldom, so it starts as a state that the decoder already reads.
    """
    loaded, width = load_frames(sample, backbone.fuse), backbone.decoder.config.hidden_size
    tokens = plain_visual(loaded, features_of(loaded, backbone, cache), backbone).tokens
    if detailed:
        words, size = [state_of(backbone, name) for name in CHANNELS], _STATE_SIZE
    else:
        words, size = [_embedding_of(backbone, name) for name in CARDINALS], _EMBEDDING_SIZE
    return FlowInjection.from_words(torch.stack(words)[:, :width], tokens[0][..., :width], size)


def _embedding_of(backbone: Backbone, name: str) -> Tensor:
    tokens = torch.tensor(backbone.tokenize(f" {name}"), device=backbone.device)
    return backbone.embed(tokens).mean(dim=0)


def state_of(backbone: Backbone, name: str) -> Tensor:
    """Read a name in a sentence, and return its mean state halfway through the decoder.

    A visual token is so large that the layers hardly change it. To be read as a word, its vector
    must therefore be what those layers would have made of the word.
    """
    opening, word = backbone.tokenize(_SENTENCE), backbone.tokenize(f" {name}")
    tokens = torch.tensor([opening + word], device=backbone.device)
    with backbone.autocast():
        states = backbone.decoder(input_ids=tokens, output_hidden_states=True).hidden_states
    return states[len(states) // 2][0, len(opening) :].float().mean(dim=0)
