"""A backbone's replies to prompts that have no video."""

from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pad_sequence

from motionlens.core.errors import InputError
from motionlens.models.backbone import Backbone


@torch.no_grad()
def reply_to_texts(backbone: Backbone, prompts: Sequence[str], max_new_tokens: int) -> list[str]:
    """Reply by greedy decoding. A prompt that is too long for the model gets an empty reply."""
    room = backbone.decoder.config.max_position_embeddings - max_new_tokens
    encoded = enumerate(_tokens(backbone, prompt) for prompt in prompts)
    rows = {index: torch.tensor(tokens) for index, tokens in encoded if len(tokens) <= room}
    if not rows:
        return [""] * len(prompts)
    padded = pad_sequence(list(rows.values()), True, -1, "left").to(backbone.device)
    with backbone.autocast():
        output = backbone.model.generate(
            input_ids=padded.where(padded >= 0, backbone.end_of_turn),
            attention_mask=(padded >= 0).long(),
            max_new_tokens=max_new_tokens,
            do_sample=False,
            repetition_penalty=1.0,  # a checkpoint's own would count against Yes and No
            eos_token_id=sorted(stops := backbone.stop_tokens),
            pad_token_id=backbone.end_of_turn,
        )
    generated = [
        [x for x in row if x not in stops] for row in output[:, padded.shape[1] :].tolist()
    ]
    texts = backbone.tokenizer.batch_decode(generated, skip_special_tokens=True)
    replies = dict(zip(rows, texts, strict=True))
    return [replies.get(index, "") for index in range(len(prompts))]


def _tokens(backbone: Backbone, prompt: str) -> list[int]:
    processor, tokenizer = backbone.processor, backbone.tokenizer
    if not processor.chat_template:
        family = backbone.model.config.model_type
        raise InputError(f"census.judge: this {family} has no chat template; choose another")
    for token in tokenizer.all_special_tokens:  # in a dataset's text, it is no instruction to us
        prompt = prompt.replace(token, " ")
    messages = [{"role": "user", "content": [{"type": "text", "text": prompt}]}]
    text = processor.apply_chat_template(messages, add_generation_prompt=True)
    has_start = bool(tokenizer.bos_token) and text.startswith(tokenizer.bos_token)
    return list(tokenizer.encode(text, add_special_tokens=not has_start))
