"""The healthy machine, and what departs from it. docs/baseline.md says what a user sees.

`learning` sorts takes into conditions, `fitting` makes each of many windows' signatures, and `file`
stores them. `comparison`, `identity`, `lines`, `symptoms` and `direction` set a window against
them, and `tracking` is the pipeline's stage that does so. `pooling` seeks a faint new fault in the
latest windows.
"""
