"""The machine as the user describes it: shafts, bearings, and the rates at which they sound."""
