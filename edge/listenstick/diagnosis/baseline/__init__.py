"""The healthy machine, and what departs from it. docs/baseline.md has the method.

`learning` makes conditions of many windows' signatures, and `file` stores them. `comparison`,
`lines`, `symptoms` and `direction` set a window against them, and `tracking` follows that over
time. `pooling` seeks a faint new fault in the latest windows. `self_learning` does all this for a
monitor that was given no baseline.
"""
