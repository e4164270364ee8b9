"""Recording runs and comparing conditions. Frames, statistics and plots need the `lab` extra."""

from alifekit.lab import plots
from alifekit.lab.comparison import Comparison
from alifekit.lab.experiment import compare
from alifekit.lab.recording import Recorder, Results

__all__ = ["Comparison", "Recorder", "Results", "compare", "plots"]
