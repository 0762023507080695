"""The model as a user of plain transformers would run it: what our fast paths must equal."""

import torch
from transformers.video_utils import VideoMetadata

from motionlens.datasets.clips import load_clip

CLOCK = 1000  # ticks a second


def stock_inputs(backbone, example):
    clip, family = load_clip(example.source), backbone.model.config.model_type
    if backbone.processor.chat_template:
        content = [{"type": "video"}, {"type": "text", "text": example.text_at(clip.times)}]
        messages = [{"role": "user", "content": content}]
        chat = backbone.processor.apply_chat_template(messages, add_generation_prompt=True)
    else:
        chat = f"USER: <video>\n{example.text} ASSISTANT:"
    ticks = [round(time * CLOCK) for time in clip.times]
    # Qwen2.5-VL takes the frames' spacing from the video's length over their number.
    length = (ticks[-1] - ticks[0]) * len(ticks) / max(1, len(ticks) - 1) or 1
    return backbone.processor(
        text=chat + (" Answer:" if family == "smolvlm" and example.options else ""),
        videos=[backbone.resized(clip.frames)],
        video_metadata=[VideoMetadata(length, fps=CLOCK, frames_indices=ticks)],
        do_sample_frames=False,
        return_tensors="pt",
        **backbone.video_options,
    ).to(backbone.device)


def stock_log_probs(backbone, example, tokens, model=None, grad=False):
    """The log-probability of each of `tokens` as the reply."""
    inputs = stock_inputs(backbone, example)
    reply = inputs.input_ids.new_tensor([tokens])
    tails = {"input_ids": reply, "attention_mask": 0 * reply + 1, "mm_token_type_ids": 0 * reply}
    for key in tails.keys() & inputs.keys():
        inputs[key] = torch.cat([inputs[key], tails[key]], dim=1)
    with torch.set_grad_enabled(grad):
        logits = (model or backbone.model)(**inputs).logits
    return logits[0, -len(tokens) - 1 : -1].log_softmax(-1)[range(len(tokens)), tokens]


def stock_scores(backbone, example, model=None):
    replies = map(backbone.reply_tokens, example.replies)
    return [stock_log_probs(backbone, example, reply, model).sum().item() for reply in replies]


def stock_reply(backbone, example, max_new_tokens, **how):
    inputs = stock_inputs(backbone, example)
    output = backbone.model.generate(
        **inputs, **how, max_new_tokens=max_new_tokens, do_sample=False
    )
    tokens = output[0, inputs.input_ids.shape[1] :]
    stops = tokens.new_tensor(backbone.model.generation_config.eos_token_id)
    return backbone.tokenizer.decode(tokens[~torch.isin(tokens, stops)])
