"""The parts of training. `listenstick_lab.train` puts them together."""
