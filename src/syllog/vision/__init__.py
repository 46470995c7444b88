"""Image classifiers whose written rules decide: backbones, image data, training and prediction."""

from syllog.errors import require_extra

require_extra("vision", "Classifying images")

from syllog.vision.concepts import read_concepts
from syllog.vision.fitting import Recipe
from syllog.vision.images import Images, read_images
from syllog.vision.model import ImageClassifier
from syllog.vision.predictions import Predictions, classify
from syllog.vision.pretrained import Pretrained
from syllog.vision.train import Trace, train_classifier
from syllog.vision.vit import ViT
from syllog.vision.words import ground_by_words

__all__ = [
    "ImageClassifier",
    "Images",
    "Predictions",
    "Pretrained",
    "Recipe",
    "Trace",
    "ViT",
    "classify",
    "ground_by_words",
    "read_concepts",
    "read_images",
    "train_classifier",
]
