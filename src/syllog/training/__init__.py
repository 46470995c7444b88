"""The one training loop, with its checkpoints and its support for several processes."""

from syllog.errors import require_extra

require_extra("neural", "Training a network")

from syllog.training.history import History as History
from syllog.training.loop import Plan as Plan
from syllog.training.loop import run_training as run_training
from syllog.training.loop import seeded as seeded
from syllog.training.processes import Team as Team
from syllog.training.processes import choose_device as choose_device
from syllog.training.processes import join_team as join_team
from syllog.training.supervised import train_model as train_model
