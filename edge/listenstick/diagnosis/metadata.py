"""What a model file says about itself."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

FORMAT_VERSION = 1
METADATA_KEY = "listenstick"

RankRule = Literal["cumulative", "literal", "first-rise", "record", "median"]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Everything that the workstation fixes and the device only follows."""

    rate_hz: Annotated[int, Meta(ge=2000, le=192_000)] = 16000
    window_turns: Annotated[float, Meta(ge=20, le=1000)] = 80.0
    shortest_window_s: Annotated[float, Meta(ge=0.5, le=60)] = 3.0
    longest_window_s: Annotated[float, Meta(ge=0.5, le=60)] = 20.0
    ssvd_rows: Annotated[int, Meta(ge=2, le=1024)] = 64
    ssvd_rank: RankRule | Annotated[int, Meta(ge=1)] = "cumulative"
    k: Annotated[int, Meta(ge=2, le=16)] = 4
    alpha: Annotated[float, Meta(gt=0, le=1e6)] = 200.0
    # The FRFT's setting, as the share by which the speed changes each second. The device
    # searches around it. An order alone would mean nothing without its window, rate and line.
    drift_per_s: Annotated[float, Meta(ge=-0.03, le=0.03)] = 0.0


class SelfTest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Feature rows, and the scores that the workstation's classifier gave them."""

    features: list[list[float]]
    scores: list[list[float]]


class Metadata(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    format_version: int
    recipe: Literal["default"]
    settings: Settings
    features: list[str]
    labels: list[str]
    threshold: Annotated[float, Meta(gt=0, lt=1)]  # a fault is named above this score
    training: dict[str, Any]  # how it was trained and scored; for people, never read by code
    self_test: SelfTest
