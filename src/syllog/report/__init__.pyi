from .image_audit import write_image_audit as write_image_audit
from .model_report import write_report as write_report
from .page import plain as plain
from .reviewed_fit import ReviewedFit as ReviewedFit
from .training_plot import plot_training as plot_training
