"""A small vision transformer that trains from scratch on a CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from syllog.errors import SyllogError, require_counts
from syllog.nn import MAX_LAYERS, Part
from syllog.training import fast_dtype, seeded
from syllog.vision.framing import Framing

PATCH = 8
HEAD_WIDTH = 32
MAX_SIZE = 512
_FEW_TOKENS = 128


class ViT(Part):
    """From uint8 pixels shaped (images, 3, size, size) to the CLS token, shaped (images, width).

    Three convolutions make a token of each 8 x 8 patch: with few images or few epochs, that learns
    far sooner than a linear map of the patch. The default has a width of 192 and two blocks.

    Parameters
    ----------
    size : int
        The side that images are stretched to, a multiple of 8.
    width : int
        The length of a token, a multiple of 32.
    depth : int
        The number of transformer blocks.
    seed : int
        Seeds the first weights.
    """

    def __init__(self, size: int = 32, width: int = 192, depth: int = 2, seed: int = 0) -> None:
        super().__init__()
        require_counts(size=size, width=width)
        require_counts(MAX_LAYERS, depth=depth)
        if size % PATCH or size > MAX_SIZE or width % HEAD_WIDTH:
            raise SyllogError(
                f"the size must be a multiple of {PATCH} up to {MAX_SIZE} and the width one of "
                f"{HEAD_WIDTH}, not {size} and {width}"
            )
        self.size, self.width, self.framing = size, width, Framing(size)
        with seeded(seed):
            self.stem = nn.Sequential(
                _Halve(3, width // 4, first=True),
                _Halve(width // 4, width // 2),
                _Halve(width // 2, width),
            )
            self.cls = nn.Parameter(0.02 * torch.randn(width))
            self.places = nn.Parameter(0.02 * torch.randn((size // PATCH) ** 2, width))
            self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))

    def forward(self, pixels: Tensor) -> Tensor:
        dtype = fast_dtype(pixels.device)
        with torch.autocast(pixels.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            scaled = (pixels.to(dtype, memory_format=torch.channels_last) - 128) / 64
            patches = self.stem(scaled).flatten(2).mT + self.places
            tokens = torch.cat([self.cls.expand(len(pixels), 1, -1), patches], 1)
            for block in self.blocks:
                tokens = block(tokens, 1 if block is self.blocks[-1] else tokens.shape[1])
        return tokens[:, 0].float()

    def matrices(self) -> list[nn.Parameter]:
        """The weights that map one hidden layer to the next."""
        return [p for p in self.parameters() if p.ndim == 2 and p is not self.places]


class _Halve(nn.Module):
    """A convolution that halves the resolution. Its kernel is a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int, first: bool = False) -> None:
        super().__init__()
        self.first, self.side = first, 4 if first else 3
        self.kernel = nn.Linear(self.side**2 * inputs, outputs, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, image: Tensor) -> Tensor:
        kernel = self.kernel.weight.unflatten(1, (self.side, self.side, -1)).permute(0, 3, 1, 2)
        image = F.conv2d(image, kernel, stride=2 if self.first else 1, padding=1)
        return F.relu(self.norm(image if self.first else F.max_pool2d(image, 2)))


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor, kept: int) -> Tensor:
        """The first `kept` tokens, after they have attended to all."""
        normed = self.norm(tokens)
        query, key, value = (
            part.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for part in (self.query(normed[:, :kept]), self.key(normed), self.value(normed))
        )
        if kept > _FEW_TOKENS:  # the fused attention never holds a number for each pair of tokens
            seen = F.scaled_dot_product_attention(query, key, value)
        else:  # but on a CPU, its gradient takes several times as long for few
            seen = (query @ key.mT * HEAD_WIDTH**-0.5).softmax(-1) @ value
        tokens = tokens[:, :kept] + self.mix(seen.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)
