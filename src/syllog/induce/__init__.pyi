from .estimator import ZeroShotRuleClassifier as ZeroShotRuleClassifier
from .network import Architecture as Architecture
from .pretraining import Recipe as Recipe
from .pretraining import pretrain as pretrain
