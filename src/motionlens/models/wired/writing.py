"""Writing the wired model's checkpoint."""

from pathlib import Path

import torch
import transformers as hf

from motionlens.models.tiny import smolvlm
from motionlens.models.wired import decoder
from motionlens.models.wired.encoder import wire_encoder


def write_wired(folder: Path) -> None:
    """Write the wired model, which is the same every time."""
    hf.logging.disable_progress_bar()
    processor, config = smolvlm(
        encoder={"image_size": 64}, decoder=decoder.CONFIG, shuffle=2, corpus=decoder.corpus()
    )
    # A label is one token, so that the capital of a rare word is never taken for it.
    processor.tokenizer.add_tokens(list(decoder.LABELS))
    config.text_config.vocab_size = len(processor.tokenizer)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = hf.AutoModelForImageTextToText.from_config(config)
        wire_encoder(model.model.vision_model)
        decoder.wire_decoder(model, processor.tokenizer)
    processor.save_pretrained(folder)
    model.save_pretrained(folder)
