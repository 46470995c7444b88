from .effect_plots import plot_effects as plot_effects
from .image_audit import write_image_audit as write_image_audit
from .model_report import draw_report as draw_report
from .model_report import fit_with_report as fit_with_report
from .model_report import write_report as write_report
from .monitoring_page import draw_monitoring as draw_monitoring
from .training_plot import plot_training as plot_training
