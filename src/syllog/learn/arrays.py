"""The array type that the whole package passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
