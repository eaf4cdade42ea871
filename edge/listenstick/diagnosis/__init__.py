"""From a window of samples to a verdict: geometry, speed, evidence, recipes and the model."""
