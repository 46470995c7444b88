"""Image classifiers whose rules decide: backbones, image data, training and prediction."""

from syllog.errors import require_extra

require_extra("vision", "Classifying images")

from syllog.vision.concepts import read_concepts
from syllog.vision.findings import Findings
from syllog.vision.fitting import Recipe
from syllog.vision.images import Images, read_images
from syllog.vision.learning import learn_classifier
from syllog.vision.model import ImageClassifier
from syllog.vision.occlusion import BackgroundSwap, HeatMap, heat_maps, swap_backgrounds
from syllog.vision.predictions import Predictions, classify
from syllog.vision.pretrained import Pretrained
from syllog.vision.train import Trace, train_classifier
from syllog.vision.vit import ViT
from syllog.vision.words import ground_by_words, read_words

__all__ = [
    "BackgroundSwap",
    "Findings",
    "HeatMap",
    "ImageClassifier",
    "Images",
    "Predictions",
    "Pretrained",
    "Recipe",
    "Trace",
    "ViT",
    "classify",
    "ground_by_words",
    "heat_maps",
    "learn_classifier",
    "read_concepts",
    "read_images",
    "read_words",
    "swap_backgrounds",
    "train_classifier",
]
