"""A frozen backbone from the Hugging Face hub or a folder, and the cache of its embeddings."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from syllog.errors import SyllogError
from syllog.nn.part import Part
from syllog.vision.runtime import fast_dtype


class Pretrained(Part):
    """From uint8 pixels shaped (images, 3, size, size) to embeddings, with weights that stay fixed.

    A saved model holds the name and not the weights, which load on first use.

    Args:
        name: A hub name, such as "facebook/dinov2-small", or a folder with safetensors weights.
        size: The side that images are scaled to. Default: the one that the backbone was made for.
    """

    def __init__(self, name: str | Path, size: int | None = None) -> None:
        super().__init__()
        self.name, self._size = str(Path(name).resolve() if Path(name).is_dir() else name), size
        self._made_with = (
            (self.name, size),
            {},
        )  # So that a saved model finds the folder from anywhere.

    @cached_property
    def size(self) -> int:
        sides = self._settings.get("crop_size") or self._settings.get("size") or 224
        return self._size or (
            sides if isinstance(sides, int) else min(filter(None, sides.values()))
        )

    @property
    def knows_words(self) -> bool:
        return hasattr(self._network, "get_text_features")

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        network = self._network.to(pixels.device, fast_dtype(pixels.device))
        mean, spread = (
            torch.tensor(self._settings.get(key, 0.5), device=pixels.device).view(-1, 1, 1)
            for key in ("image_mean", "image_std")
        )
        values = ((pixels / 255 - mean) / spread).to(network.dtype)
        try:
            output = getattr(network, "get_image_features", network)(pixel_values=values)
        except (RuntimeError, ValueError) as error:
            raise SyllogError(
                f"{self.name} cannot embed images of {self.size} pixels "
                f"({_first_line(error)}); leave the size out, or give another backbone"
            ) from error
        # A ViT checkpoint seldom has its pooler's weights, which are then random.
        is_vit = network.config.model_type in ("vit", "deit")
        return (
            (output.last_hidden_state[:, 0] if is_vit else output.pooler_output).flatten(1).float()
        )

    @torch.no_grad()
    def embed_words(self, texts: Sequence[str]) -> Tensor:
        """For each text, what turns a unit image embedding into the logit that they match."""
        from transformers import AutoTokenizer

        with _loading(self.name):
            tokenizer = AutoTokenizer.from_pretrained(self.name)
        length = self._network.config.text_config.max_position_embeddings
        tokens = tokenizer(
            list(texts),
            padding="max_length",
            truncation=True,
            max_length=length,
            return_tensors="pt",
        )
        ids = tokens["input_ids"].to(self._network.device)
        words = self._network.get_text_features(input_ids=ids).pooler_output
        sharpness = self._network.logit_scale.float().exp()
        return (sharpness * torch.nn.functional.normalize(words.float(), dim=1)).cpu()

    def embed(self, pixels: Tensor, cache: Path | None) -> Tensor:
        """`self(pixels)` on the CPU. The SQLite file `cache` keeps each image's embedding."""
        if cache is None:
            return self(pixels).cpu()
        keys = [
            hashlib.sha256(self._fingerprint + image.numpy().tobytes()).digest()
            for image in pixels.cpu()
        ]
        with _open_cache(cache) as store:
            query = f"SELECT * FROM embeddings WHERE key IN ({', '.join('?' * len(keys))})"
            known = dict(store.execute(query, keys))
            if new := [row for row, key in enumerate(keys) if key not in known]:
                vectors = self(pixels[new]).cpu().numpy()
                fresh = {keys[row]: v.tobytes() for row, v in zip(new, vectors, strict=True)}
                store.executemany("REPLACE INTO embeddings VALUES (?, ?)", fresh.items())
                known |= fresh
        data = bytearray().join(known[key] for key in keys)
        return torch.frombuffer(data, dtype=torch.float32).view(len(keys), -1)

    @cached_property
    def _network(self) -> Any:
        from transformers import AutoModel

        with _loading(self.name):
            return AutoModel.from_pretrained(
                self.name,
                dtype=fast_dtype(torch.device("cpu")),
                use_safetensors=True,
                trust_remote_code=False,
            ).eval()

    @cached_property
    def _settings(self) -> dict[str, Any]:
        from transformers.image_processing_base import ImageProcessingMixin

        with _loading(self.name):
            return ImageProcessingMixin.get_image_processor_dict(self.name)[0]

    @cached_property
    def _fingerprint(self) -> bytes:
        """Changes with the weights, so that a folder that is written again gets new embeddings."""
        digest = hashlib.sha256()
        for weights in self._network.parameters():
            sample = weights.detach().flatten()[:: weights.numel() // 1024 + 1]
            digest.update(sample.bfloat16().float().cpu().numpy().tobytes())
        return digest.digest()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError) as error:
        raise SyllogError(
            f"cannot load the backbone {name!r} ({_first_line(error)}); "
            "give a hub name or a folder with safetensors weights"
        ) from error


@contextmanager
def _open_cache(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=600)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, data BLOB)")
            yield store
    except (OSError, sqlite3.Error) as error:
        raise SyllogError(f"cannot use the cache {path} ({error}); give another file") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
