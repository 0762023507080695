"""The model as a user of plain transformers would run it: what our fast paths must equal."""

import torch
from transformers.video_utils import VideoMetadata

from motionlens.datasets.clips import load_clip
from motionlens.models.backbone import question_text
from motionlens.synth.scene import FPS


def stock_inputs(backbone, example):
    clip = load_clip(example.source)
    content = [{"type": "video"}, {"type": "text", "text": question_text(example)}]
    chat = backbone.processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    indices = [round(time * FPS) for time in clip.times]
    return backbone.processor(
        text=chat + (" Answer:" if example.options else ""),
        videos=[clip.frames],
        video_metadata=[VideoMetadata(indices[-1] + 1, fps=FPS, frames_indices=indices)],
        do_sample_frames=False,
        return_tensors="pt",
    ).to(backbone.device)


def stock_log_probs(backbone, example, tokens, model=None):
    """The log-probability of each of `tokens` as the reply."""
    inputs = stock_inputs(backbone, example)
    ids = torch.cat([inputs.input_ids, inputs.input_ids.new_tensor([tokens])], dim=1)
    with torch.no_grad():
        logits = (model or backbone.model)(input_ids=ids, pixel_values=inputs.pixel_values).logits
    return logits[0, -len(tokens) - 1 : -1].log_softmax(-1)[range(len(tokens)), tokens]


def stock_scores(backbone, example, model=None):
    replies = map(backbone.reply_tokens, example.replies)
    return [stock_log_probs(backbone, example, reply, model).sum().item() for reply in replies]


def stock_reply(backbone, example, max_new_tokens):
    inputs = stock_inputs(backbone, example)
    output = backbone.model.generate(
        **inputs, max_new_tokens=max_new_tokens, do_sample=False, eos_token_id=backbone.end_of_turn
    )
    tokens = output[0, inputs.input_ids.shape[1] :].tolist()
    return backbone.tokenizer.decode([token for token in tokens if token != backbone.end_of_turn])
