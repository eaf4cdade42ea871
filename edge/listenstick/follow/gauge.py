"""What one window or visit reads on each of an alarm's measures, with any gain taken out."""

import math
from collections.abc import Mapping
from statistics import fmean

import numpy as np

from listenstick.diagnosis.measure.levels import (
    Octaves,
    common_gain_db,
    finding_level_db,
    gain_db,
    rises_db,
)
from listenstick.diagnosis.measure.swing import Swings, most_change_db, swing_rise_db
from listenstick.follow.hearing import Hearing
from listenstick.machine.speeds import same_speed
from listenstick.progress import DOUBLED_DB, GROWTH_DB

IMPACTS, SWING, SOUND, HEALTH, VELOCITY = "impacts", "swing", "sound", "health", "velocity"
# By sensor, speed and measure: the reading that is a level of zero, and its latest level.
Measures = Mapping[str, tuple[float, float]]

_SPEED_STEP = 1.15  # a fault is louder at a higher speed, so each speed has its own start
_UNDER_IMPACTS = slice(5)  # the octaves up to 2 kHz, to which a young fault adds little


class Gauge:
    """Of one alarm. It is set by the first octaves and swings of each sensor at each speed."""

    def __init__(
        self,
        octaves: Mapping[str, Octaves],
        swings: Mapping[str, Swings],
        bands_db: Mapping[str, float],
        *,
        by_hand: bool,
    ) -> None:
        self.first_octaves, self.first_swings, self._by_hand = dict(octaves), dict(swings), by_hand
        self.first_bands_db = dict(bands_db)  # their rise over the baseline, at the first symptom
        self._speeds: dict[str, int] = {}  # by sensor, as last measured
        self._tallest_db: dict[str, float] = {}  # of the lines so far, by sensor and speed
        self.gain_db = 0.0  # taken out of the latest sound; a fault that rules it rises alike too
        self.held_back = False  # the latest sound has a rise that was not counted

    def place(self, hearing: Hearing) -> str:
        if rpm := hearing.verdict.rpm:
            # A speed on the edge between two steps stays where it was.
            last = self._speeds.get(hearing.array)
            if not (last and same_speed(rpm, _SPEED_STEP**last)):
                self._speeds[hearing.array] = round(math.log(rpm, _SPEED_STEP))
        return f"{hearing.array}/{self._speeds.get(hearing.array, 0)}/"

    def read(self, hearing: Hearing, known: Measures) -> dict[str, float]:
        """Each measure that this window has, in dB of its own."""
        verdict, place = hearing.verdict, self.place(hearing)
        octaves, self.held_back = self._without_gain(hearing, place), False
        less_db = hearing.octaves[-1] - octaves[-1] if octaves else 0.0
        whole = octaves if self._by_hand else hearing.octaves
        found = {SOUND: fmean(whole)} if whole and not verdict.sound.fed else {}
        self.gain_db = gain_db(hearing.octaves, whole) if found else 0.0
        finding = next((each for each in hearing.findings if each.lines), None)
        if finding and octaves:
            tallest_db = max(line.db for line in finding.lines)
            # Lines that have sunk may have done so under another's noise.
            if tallest_db > self._tallest_db.get(place, 0) - GROWTH_DB or verdict.sound.snapshot:
                each_db = (finding_level_db(finding, each) for each in (octaves, hearing.octaves))
                found[IMPACTS] = self._held_db(hearing, known.get(place + IMPACTS), *each_db)
            self._tallest_db.setdefault(place, tallest_db)
        vouched = verdict.sound.vouched  # such as a grown order, which is no part of the impacts
        if verdict.health_db is not None and (vouched or not (finding and octaves)):
            found[HEALTH] = verdict.health_db
            # A symptom adds to the index by its height over the bands, which grows as they fall.
            # So it is set against the bands as they were when it was first heard.
            if (db := verdict.sound.symptom_db) is not None and octaves:
                db -= self.first_bands_db.setdefault(place, db - less_db - verdict.health_db)
                found[HEALTH] = self._held_db(hearing, known.get(place + HEALTH), db - less_db, db)
        if place + IMPACTS not in known:  # impacts that name no part have only a swing
            finding = finding or next((each for each in hearing.findings if each.swings), None)
        if finding and any(finding.swings) and octaves and not verdict.sound.fed:
            first = self.first_swings.setdefault(place, finding.swings)
            if (db := swing_rise_db(finding.swings, first)) is not None:
                found[SWING] = self._held_db(hearing, known.get(place + SWING), db - less_db, db)
            # Damage that spreads changes its impacts in some band. Another's sound leaves them be.
            phone_db = self._by_hand * min(max(db or 0.0, -DOUBLED_DB), DOUBLED_DB)
            change_db = most_change_db(finding.swings, first, less_db=phone_db)
            for name in found.keys() & ({SOUND} if vouched else {SOUND, HEALTH}):
                if change_db < GROWTH_DB and {place + SWING, place + name} <= known.keys():
                    start_db, level_db = known[place + name]
                    self.held_back |= found[name] >= start_db + level_db + GROWTH_DB
                    found[name] = min(found[name], start_db + max(level_db, 0))
        if verdict.velocity_mm_s and verdict.iso_zone != "A":  # that of a new machine
            found[VELOCITY] = 20 * math.log10(verdict.velocity_mm_s)
        return {place + name: db for name, db in found.items() if math.isfinite(db)}

    def _held_db(
        self, hearing: Hearing, known: tuple[float, float] | None, db: float, with_gain_db: float
    ) -> float:
        """Noise that has gone passes for a lower gain, but that takes the low octaves alike.

        Any other fall may hold the level where it began, and no more.
        """
        place = self.place(hearing)
        if common_gain_db(hearing.octaves[_UNDER_IMPACTS], self.first_octaves[place]) is not None:
            return db
        start_db, _ = known or (db, 0.0)
        held_db = min(db, max(with_gain_db, start_db))
        self.held_back |= db >= held_db + GROWTH_DB
        return held_db

    def _without_gain(self, hearing: Hearing, place: str) -> Octaves:
        """A load or a phone's gain moves every octave alike. Damage spreads to some more."""
        octaves = hearing.octaves
        first = self.first_octaves.setdefault(place, octaves)
        if not (octaves and first):
            return octaves
        rises = rises_db(octaves, first)
        if hearing.verdict.sound.fed:  # the lulls hold the fault, and only the bass shows a gain
            less_db = hearing.verdict.sound.lulls_depth_db + rises[0] * self._by_hand
            return tuple(float(db - less_db) for db in octaves)
        all_db, top_db = common_gain_db(octaves, first), float(np.median(rises[-3:]))
        if self._by_hand:
            # An octave that has fallen, or that rises without the top ones, is a hum's or a wind's.
            # So unless all rose alike, the gain is the least rise, at most that of half the
            # distance, and under zero only if the top three fell too. The low octaves count as far
            # as twice the rise of those three.
            least_db = min(max(rises.min(), min(top_db, 0)), DOUBLED_DB)
            all_db = least_db if all_db is None else all_db
            rises[:-3] = np.minimum(rises[:-3], all_db + 2 * max(top_db - all_db, 0))
        return tuple((first[: rises.size] + rises - (all_db or 0)).tolist())
