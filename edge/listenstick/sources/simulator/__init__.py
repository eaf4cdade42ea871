"""Simulated bearings, and the machines and plants around them."""

from listenstick.sources.simulator.scene import Scene, render

__all__ = ["Scene", "render"]
