"""How well pictures of an object fit some phrases, by SigLIP."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from torch.nn.functional import adaptive_avg_pool2d, normalize

from scenebench.annotate.aiming import ObjectView
from scenebench.annotate.hf_detectors import (
    half_precision,
    load_network,
    loading,
    store_in_half_precision,
)
from scenebench.core.geometry import Float32

_REMEDY = "Give a SigLIP model of one picture size, such as hf/google/siglip2-base-patch16-224."
_TEMPLATE = "this is a photo of a {}."
_TEXTS_A_BATCH = 64
_OUTSIDE = 0.01  # the weight of a patch that the object is not in


class SiglipNamer:
    def __init__(self, name: str, device: str) -> None:
        with loading(name, _REMEDY) as source:
            config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
            if config.model_type != "siglip":
                raise ValueError(f"{config.model_type} is not such a model")
            self._network = load_network(transformers.SiglipModel, source, config, device)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        store_in_half_precision(self._network, self._network.vision_model.encoder)
        self.side: int = config.vision_config.image_size
        self._patches = self.side // config.vision_config.patch_size

    @torch.inference_mode()
    def embed_phrases(self, phrases: Sequence[str]) -> Float32:
        texts = [_TEMPLATE.format(phrase.lower()) for phrase in phrases]
        length = self._network.config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            texts, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        ).input_ids.to(self._network.device)
        with half_precision(self._network):
            batches = map(self._network.text_model, tokens.split(_TEXTS_A_BATCH))
            features = torch.cat([batch.pooler_output.float() for batch in batches])
        return (self._network.logit_scale.exp() * normalize(features)).cpu().numpy()

    @torch.inference_mode()
    def embed_views(self, views: Sequence[ObjectView]) -> Float32:
        """Return [V, 2, D]: each picture pooled as a whole, and over the object's patches alone.

        The whole has the context that tells a nightstand from a cabinet. The object's own patches
        keep a table from being named after the lamp on it.
        """
        tower, device = self._network.vision_model, self._network.device
        pixels = torch.tensor(np.stack([view.rgb for view in views]), device=device)
        masks = torch.tensor(np.stack([view.mask for view in views]), device=device)
        weights = adaptive_avg_pool2d(masks.float(), self._patches).flatten(1).clip(_OUTSIDE)
        with half_precision(self._network):
            patches = tower.encoder(tower.embeddings(pixels.permute(0, 3, 1, 2) / 127.5 - 1))[0]
        # The pooling is left in float32, since torch's bfloat16 path for it is very slow on a CPU.
        head, patches = tower.head, tower.post_layernorm(patches.float())
        probes = head.probe.expand(len(views), 2, -1)
        biases = torch.stack([torch.zeros_like(weights), weights.log()], dim=1)
        biases = biases.repeat_interleave(head.attention.num_heads, dim=0)
        pooled = head.attention(probes, patches, patches, attn_mask=biases)[0]
        return normalize(pooled + head.mlp(head.layernorm(pooled)), dim=2).cpu().numpy()
