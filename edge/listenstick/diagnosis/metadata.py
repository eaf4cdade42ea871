"""What a model file says about itself."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

FORMAT_VERSION = 1
METADATA_KEY = "listenstick"
USABLE_BAND = 0.47  # of a sample rate; above it the anti-alias filter has taken everything

RankRule = Literal["cumulative", "literal", "first-rise", "record", "median"]
Stage = Literal["SSVD", "VMD", "FRFT", "pre-whitening"]
RecipeName = Literal["default", "paper-a", "paper-b"]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Everything that the workstation fixes and the device only follows."""

    rate_hz: Annotated[int, Meta(ge=2000, le=192_000)] = 16000
    window_turns: Annotated[float, Meta(ge=20, le=1000)] = 80.0
    shortest_window_s: Annotated[float, Meta(ge=0.5, le=60)] = 3.0
    longest_window_s: Annotated[float, Meta(ge=0.5, le=60)] = 20.0
    ssvd_rows: Annotated[int, Meta(ge=2, le=1024)] = 64
    ssvd_rank: RankRule | Annotated[int, Meta(ge=1)] = "cumulative"
    k: Annotated[int, Meta(ge=2, le=16)] = 6
    alpha: Annotated[float, Meta(gt=0, le=1e6)] = 800.0
    # The FRFT's setting, as the share by which the speed changes each second. The device
    # searches around it. An order alone would mean nothing without its window, rate and line.
    drift_per_s: Annotated[float, Meta(ge=-0.03, le=0.03)] = 0.0
    # For models that vote: the samples in a frame, and how many frames of a window are examined.
    # This frame holds 15 turns at 600 rpm, which parts a line from its sidebands.
    frame: Annotated[int, Meta(ge=64, le=1_000_000)] = 24000
    most_frames: Annotated[int, Meta(ge=1, le=10_000)] = 64
    most_live_frames: Annotated[int, Meta(ge=1, le=10_000)] | None = None  # so that a Pi keeps up
    # paper-a leaves out the modes centred below this, such as a screen's exciter.
    lowest_mode_hz: Annotated[float, Meta(ge=0)] = 0.0
    # A vote hears no higher than the narrowest training recording, or it would learn its rate.
    band_hz: Annotated[float, Meta(gt=0)] | None = None


class Frft(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """`Settings.drift_per_s` as the FRFT order that it amounts to for one line in one window."""

    order: float
    line_hz: float
    window_s: float
    rate_hz: int


class Familiar(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The region that the training frames fill: within `reach` of one of the `examples`.

    Ripple features are compared apart, and must be within one unit of the same example.
    """

    examples: list[list[float]]  # feature rows
    scale: list[Annotated[float, Meta(gt=0)]]  # the unit of distance along each feature
    reach: float


class SelfTest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Feature rows, and the scores that the workstation's classifier gave them."""

    features: list[list[float]]
    scores: list[list[float]]


class Metadata(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    format_version: int
    recipe: RecipeName
    settings: Settings
    features: list[str]
    labels: list[str]  # the faults that can be named; if frames vote, one class for each score
    threshold: Annotated[float, Meta(gt=0, lt=1)]  # a score, or share of the votes, must pass this
    training: dict[str, Any]  # how it was trained and scored; for people, never read by code
    self_test: SelfTest
    frft: Frft | None = None
    familiar: Familiar | None = None
    # Beside a classifier of the four faults, a whole model file that votes on the user's labels.
    own_labels: bytes | None = None
    heard: bytes = b""  # 64-bit fingerprints of the training recordings and their bearings

    @property
    def votes(self) -> bool:
        """Whether frames vote on a class, which needs neither speed nor geometry."""
        return self.familiar is not None
