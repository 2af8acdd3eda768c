"""`report.html`: one self-contained page, drawn from the run folder alone."""

from neuroevo.report.page import write_report
from neuroevo.report.samples import save_samples

__all__ = ["save_samples", "write_report"]
