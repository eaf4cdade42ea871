"""Where samples come from. Every source yields the same blocks."""
