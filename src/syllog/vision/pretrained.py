"""A frozen backbone from the Hugging Face hub or a folder, and the cache of its embeddings."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor

from syllog.errors import SyllogError, require_counts
from syllog.nn import Part
from syllog.training import digest, fast_dtype, first_line
from syllog.vision.framing import Framing, shortest_side
from syllog.vision.images import MAX_SIZE

_TEXTS_AT_ONCE = 64


class Pretrained(Part):
    """From uint8 pixels shaped (images, 3, size, size) to embeddings, with weights that stay fixed.

    A saved model holds the name and not the weights, which load on first use.

    Parameters
    ----------
    name : str or Path
        A hub name, such as "facebook/dinov2-small", or a folder with safetensors weights.
    size : int, optional
        The side that images are scaled to. Default: the one that the backbone was made for.
    signature : sequence of float, optional
        Its embedding of a test pattern, which a saved model holds so that no other backbone can
        stand in for it.
    stretch : bool, optional
        True stretches the whole image to a square. False scales and crops it as the backbone's own
        preprocessor does. That is the default, except with a `signature`: a saved model that does
        not state this was trained on stretched images.
    """

    def __init__(
        self,
        name: str | Path,
        size: int | None = None,
        signature: Sequence[float] | None = None,
        stretch: bool | None = None,
    ) -> None:
        super().__init__()
        if size is not None:
            require_counts(MAX_SIZE, size=size)
        # The whole path, so that a saved model finds the folder from anywhere.
        self.name = str(Path(name).resolve() if os.path.isdir(name) else name)  # noqa: PTH112
        self._size = size
        self._signature = None if signature is None else [*map(float, signature)]
        self._stretch = signature is not None if stretch is None else bool(stretch)

    @cached_property
    def size(self) -> int:
        sides = self._settings.get("crop_size") or self._settings.get("size") or 224
        return self._size or min(shortest_side(sides), MAX_SIZE)

    @cached_property
    def framing(self) -> Framing:
        if self._stretch:
            return Framing(self.size)
        with _loading(self.name):
            return Framing.of_processor(self._settings, self.size)

    @property
    def knows_words(self) -> bool:
        return hasattr(self._network, "get_text_features")

    def forward(self, pixels: Tensor) -> Tensor:
        return self._run(self._network, pixels)

    @torch.no_grad()
    def _run(self, network: Any, pixels: Tensor) -> Tensor:
        network.to(pixels.device, fast_dtype(pixels.device))
        mean, spread = (part.to(pixels.device) for part in self._scaling.values())
        values = ((pixels / 255 - mean) / spread).to(network.dtype)
        try:
            output = getattr(network, "get_image_features", network)(pixel_values=values)
        except (RuntimeError, ValueError) as error:
            raise SyllogError(
                f"{self.name} cannot embed images of {self.size} pixels "
                f"({first_line(error)}); leave the size out, or give another backbone"
            ) from error
        # A ViT checkpoint seldom has its pooler's weights, which are then random.
        if network.config.model_type in ("vit", "deit"):
            return output.last_hidden_state[:, 0].float()
        if (pooled := getattr(output, "pooler_output", None)) is None:
            raise SyllogError(f"{self.name} gives no embedding of a whole image; give another")
        return pooled.flatten(1).float()

    @torch.no_grad()
    def embed_words(self, texts: Sequence[str], cache: Path | None = None) -> Tensor:
        """For each text, what turns a unit image embedding into the logit that they match.

        Parameters
        ----------
        texts : sequence of str
            Captions, such as "a photo of wings."
        cache : Path or None
            The SQLite file that keeps each embedding.
        """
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
        parts = tokens["input_ids"].split(_TEXTS_AT_ONCE)
        return torch.cat([self._embed_tokens(ids, cache) for ids in parts])

    def _embed_tokens(self, ids: Tensor, cache: Path | None) -> Tensor:
        def compute(rows: list[int]) -> Tensor:
            network = self._network
            words = network.get_text_features(input_ids=ids[rows].to(network.device)).pooler_output
            sharpness = network.logit_scale.float().exp()
            return sharpness * torch.nn.functional.normalize(words.float(), dim=1)

        return self._cached((b"text" + row.numpy().tobytes() for row in ids), compute, cache)

    def embed(self, pixels: Tensor, cache: Path | None) -> Tensor:
        """`self(pixels)` on the CPU, computed once for each image.

        Parameters
        ----------
        pixels : Tensor of shape (images, 3, size, size)
            From 0 to 255.
        cache : Path or None
            The SQLite file that keeps each embedding.
        """
        contents = (image.numpy().tobytes() for image in pixels.cpu())
        return self._cached(contents, lambda rows: self(pixels[rows]), cache)

    def _cached(
        self, contents: Iterable[bytes], compute: Callable[[list[int]], Tensor], cache: Path | None
    ) -> Tensor:
        """A vector for each of `contents`. `compute` gets the places of those not yet cached."""
        if cache is None:
            return compute([row for row, _ in enumerate(contents)]).cpu()
        prefix = self._fingerprint.encode()
        keys = [hashlib.sha256(prefix + content).digest() for content in contents]
        with _open_cache(cache) as store:
            query = f"SELECT * FROM embeddings WHERE key IN ({', '.join('?' * len(keys))})"
            known = dict(store.execute(query, keys))
            if new := [row for row, key in enumerate(keys) if key not in known]:
                vectors = compute(new).cpu().numpy()
                fresh = {keys[row]: v.tobytes() for row, v in zip(new, vectors, strict=True)}
                store.executemany("REPLACE INTO embeddings VALUES (?, ?)", fresh.items())
                known |= fresh
        data = bytearray().join(known[key] for key in keys)
        return torch.frombuffer(data, dtype=torch.float32).view(len(keys), -1)

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self._size, self._signature, self._stretch), {}

    @cached_property
    def _network(self) -> Any:
        network = _load_network(self.name)
        waves = torch.linspace(0, 9, 3 * self.size).view(1, 3, self.size, 1).sin()
        found = self._run(network, 128 + 127 * waves * waves.mT)[0]
        # Rounding differs between machines, so the two need only be close.
        own = found if self._signature is None else torch.tensor(self._signature)
        if own.shape != found.shape or not torch.cosine_similarity(own, found, 0) > 0.95:
            raise SyllogError(
                f"{self.name} is not the backbone that the model was made with; "
                "give that one (--backbone), or train again"
            )
        self._signature = own.tolist()
        return network

    @cached_property
    def _fingerprint(self) -> str:
        """Changes with the weights, so that a folder that is written again gets new embeddings."""
        samples = {
            name: weights.detach().flatten()[:: weights.numel() // 1024 + 1].bfloat16().cpu()
            for name, weights in self._network.named_parameters()
            if not name.startswith("pooler.")
        }
        return digest(samples | self._scaling)

    @cached_property
    def _scaling(self) -> dict[str, Tensor]:
        values = {key: self._settings.get(key, 0.5) for key in ("image_mean", "image_std")}
        if not (self._stretch or self._settings.get("do_normalize", True)):
            values = {"image_mean": 0.0, "image_std": 1.0}
        return {key: torch.tensor(value).view(-1, 1, 1) for key, value in values.items()}

    @cached_property
    def _settings(self) -> dict[str, Any]:
        from transformers.image_processing_base import ImageProcessingMixin

        with _loading(self.name):
            return ImageProcessingMixin.get_image_processor_dict(self.name)[0]


def _load_network(name: str) -> Any:
    from transformers import AutoModel

    with _loading(name):
        network, report = AutoModel.from_pretrained(
            name,
            dtype=fast_dtype(torch.device("cpu")),
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        # Weights that a checkpoint lacks are drawn at random. A ViT's pooler is never used.
        if absent := sorted(k for k in report["missing_keys"] if not k.startswith("pooler.")):
            raise ValueError(f"it lacks {len(absent)} weights, such as {absent[0]}")
    return network.eval()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    except (ImportError, OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise SyllogError(
            f"cannot load the backbone {name!r} ({first_line(error)}); "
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
