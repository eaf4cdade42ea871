"""The device's page. docs/page.md is its manual.

`server` and `app` hold the limits, and `login` guards every view that is not marked as open.
`device` joins the views, each of which calls the code that a command calls.
"""
