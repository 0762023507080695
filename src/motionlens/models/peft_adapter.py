"""A peft adapter that other software wrote, merged with its base into a model of its own."""

import re
import warnings
from pathlib import Path

from peft import PeftConfig, PeftModel, get_peft_model_state_dict
from safetensors import SafetensorError, safe_open
from transformers import AutoModelForImageTextToText, AutoProcessor, logging

from motionlens.core.errors import InputError
from motionlens.core.files import atomic

_WEIGHTS = "adapter_model.safetensors"


def merge_adapter(adapter: Path, base: Path, folder: Path) -> None:
    """Write whole weights in float32, since bfloat16 would round much of the update away."""
    logging.disable_progress_bar()
    safely = {"trust_remote_code": False}
    try:
        with safe_open(adapter / _WEIGHTS, "pt") as file:
            stored = list(file.keys())
        if PeftConfig.from_pretrained(str(adapter)).is_prompt_learning:
            raise InputError(f"{adapter}: is a learned prompt, which no weights can hold")
        model = AutoModelForImageTextToText.from_pretrained(
            base, dtype="float32", use_safetensors=True, **safely
        )
        with warnings.catch_warnings():  # peft only warns, and leaves them untrained
            warnings.filterwarnings("error", "Found missing adapter keys")
            tuned = PeftModel.from_pretrained(model, str(adapter), torch_device="cpu")
        # It is silent on those that are left over. It renames their beginnings for transformers 5.
        places = {_ending(x) for x in get_peft_model_state_dict(tuned, save_embedding_layers=True)}
        if spare := [name for name in stored if _ending(name) not in places]:
            raise ValueError(f"the model has no place for {spare[0]}")
        merged = tuned.merge_and_unload()
    except (
        OSError,
        SafetensorError,
        ValueError,
        TypeError,
        KeyError,
        RuntimeError,
        UserWarning,
    ) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{adapter}: does not fit its base, {base} ({cause})") from error
    with atomic(folder) as scratch:
        merged.save_pretrained(scratch)
        AutoProcessor.from_pretrained(base, **safely).save_pretrained(scratch)


def _ending(name: str) -> str:
    """A weight's name from its layer's number on, or else its module's own."""
    return found[0] if (found := re.search(r"\.\d+\..*", name)) else ".".join(name.split(".")[-2:])
