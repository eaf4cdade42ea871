"""The healthy machine, and what departs from it. docs/baseline.md has the method.

`signature` measures a window, `learning` makes conditions of many, and `file` stores them.
`comparison`, `lines`, `families` and `direction` set a window against them, and `tracking` follows
that over time. `self_learning` does all this for a monitor that was given no baseline.
"""
