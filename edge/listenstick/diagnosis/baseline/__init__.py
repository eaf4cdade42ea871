"""The healthy machine, and what departs from it. docs/baseline.md says what a user sees.

`takes` holds healthy sound, `fitting` makes a condition of many windows' signatures, and `file`
stores those. `learning` sorts and checks the takes that a person teaches. `comparison`, `identity`,
`lines`, `symptoms` and `direction` set a window against the conditions, and `tracking` is the
pipeline's stage that does so. `pooling` seeks a faint new fault in the latest windows, and `log`
keeps the worst minute.
"""
