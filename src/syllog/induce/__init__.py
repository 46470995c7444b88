"""Zero-shot rule induction: a pretrained network that writes a DNF in one pass."""

from syllog.errors import require_extra

require_extra("neural", "Zero-shot induction")
