"""A frozen vision encoder from transformers."""

import inspect

import numpy as np
import torch
import transformers

from scenebench.errors import SceneBenchError
from scenebench.geometry.arrays import Float32, UInt8
from scenebench.models.checkpoints import usable_device


class Encoder:
    """For ViT, DINO, CLIP, SigLIP and convolutional models."""

    def __init__(self, model: str, device: str) -> None:
        name = model.removeprefix("hf/")
        if (device := usable_device(device)) == "auto":
            device = str(torch.accelerator.current_accelerator())
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            scaling, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
            network = transformers.AutoModel.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError, ImportError) as error:
            cause = " ".join(str(error).split())[:200].rstrip(".")
            raise SceneBenchError(
                f"{model}: cannot be loaded ({cause}). Give a vision encoder's hub id or folder."
            ) from error
        self._network = getattr(network, "vision_model", network).eval().to(device)
        self._mean, self._deviation = (
            torch.tensor(scaling.get(key, 0.5), device=device)
            for key in ("image_mean", "image_std")
        )
        accepted = inspect.signature(self._network.forward).parameters
        self._options = dict.fromkeys({"interpolate_pos_encoding"} & accepted.keys(), True)

    @torch.inference_mode()
    def __call__(self, pictures: UInt8) -> Float32:
        """[B, H, W, 3] to [B, D]: the last layer's first token, beside the mean of the others."""
        scaled = torch.from_numpy(pictures).to(self._mean.device) / 255
        pixels = ((scaled - self._mean) / self._deviation).permute(0, 3, 1, 2)
        states = self._network(pixel_values=pixels, **self._options).last_hidden_state
        if states.ndim == 4:  # a convolutional map has no summary token
            return np.asarray(states.mean(dim=(2, 3)).cpu())
        return np.asarray(torch.cat([states[:, 0], states[:, 1:].mean(dim=1)], dim=1).cpu())
