"""Aiming an array: its levels, where sound comes from, each bearing's direction, and the ring."""

from contextlib import suppress
from dataclasses import asdict

import numpy as np
from flask import Blueprint
from flask.typing import ResponseReturnValue

from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.config.directions import aim_of, steerable
from listenstick.diagnosis.array.loudest import SourceFinder
from listenstick.diagnosis.array.sound_field import field_of
from listenstick.diagnosis.measure.levels import level_dbfs
from listenstick.diagnosis.screening import screen
from listenstick.errors import InputError
from listenstick.hardware.errors import DeviceError
from listenstick.hardware.ring import BLUE, LEDS, OFF, WHITE
from listenstick.monitor.ring import RingThread
from listenstick.monitor.service import Service
from listenstick.system import facts
from listenstick.system.checks import microphones
from listenstick.system.settings import Settings
from listenstick.web.app import chosen, field, number
from listenstick.web.wording import for_fitters

_BLOCKS = 15  # a second and a half: quick enough to follow a hand that turns the array


def aiming_views(service: Service, settings: Settings) -> Blueprint:
    views = Blueprint("aiming", __name__, url_prefix="/aim")

    @views.get("/field")
    def sound_field() -> ResponseReturnValue:
        array = chosen("array", service.config.arrays)
        blocks = service.captures[array.name].recent()[1][-_BLOCKS:]
        if len(blocks) < _BLOCKS:
            return {"microphones": [], "sources": []}
        samples, rate_hz = np.concatenate([b.samples for b in blocks], axis=-1), blocks[0].rate_hz
        finder = SourceFinder()
        if steerable(array) and (
            heard := field_of(screen(samples, rate_hz, array=True).samples, rate_hz)
        ):
            finder.add(heard)
        checks = microphones(samples, rate_hz, array=steerable(array))
        return {
            "microphones": [
                asdict(check)
                | {"text": for_fitters(check.text), "dbfs": level_dbfs(x[None], rate_hz)}
                for check, x in zip(checks, samples, strict=True)
            ],
            "sources": [
                asdict(each.direction) | {"share": each.share} for each in finder.sources()
            ],
        }

    @views.post("/point")
    def point() -> ResponseReturnValue:
        """The ring alone, while a finger is on the map."""
        if ring := service.rings.get(chosen("array", service.config.arrays).name):
            ring.point(_azimuth_deg())
        return {}

    @views.post("/direction")
    def direction() -> ResponseReturnValue:
        array = chosen("array", [each for each in service.config.arrays if steerable(each)])
        name, azimuth_deg = chosen("bearing", service.config.bearings).name, _azimuth_deg()
        with settings.changing(f"{name!r} lies at {azimuth_deg}° from {array.name!r}.") as draft:
            bearing = chosen("bearing", service.config.bearings)
            aimed = _aimed(bearing, array, azimuth_deg, service.config)
            draft.set_in("bearing", name, direction=aimed)
        with suppress(DeviceError):  # the direction is saved, whether or not the ring can show it
            point()
        return {"reload": True}

    @views.post("/leds")
    def light_two_leds() -> ResponseReturnValue:
        lit = {0: WHITE, facts.QUARTER: BLUE}
        _ring(service).light(tuple(lit.get(led, OFF) for led in range(LEDS)))
        return {"done": "Two LEDs blink for ten seconds."}

    @views.post("/layout")
    def layout() -> ResponseReturnValue:
        name = chosen("array", service.config.arrays).name
        with field("white") as text:
            first_hour = facts.parse_hour(text)
        with field("blue") as text:
            found = facts.layout_from(first_hour, facts.parse_hour(text))
        with settings.changing(f"The LEDs of {name!r} were counted anew.") as draft:
            draft.set_in(
                "array", name, first_led_deg=found.first_deg, leds_clockwise=found.clockwise
            )
        return {"done": "The ring now knows which LED is which."}

    return views


def _azimuth_deg() -> int:
    with field("azimuth") as text:
        return round(number(text.removesuffix("°"), least=-360, most=360)) % 360


def _aimed(bearing: BearingConfig, array: ArrayConfig, azimuth_deg: int, config: Config) -> object:
    """Its `direction`, with this array's changed. An elevation that was given stays."""
    old = aim_of(bearing, array)
    new = [azimuth_deg, old.elevation_deg] if old and old.elevation_deg is not None else azimuth_deg
    if sum(map(steerable, config.arrays)) == 1:
        return new
    return {**(bearing.direction if isinstance(bearing.direction, dict) else {}), array.name: new}


def _ring(service: Service) -> RingThread:
    if ring := service.rings.get(chosen("array", service.config.arrays).name):
        return ring
    raise InputError("this sensor has no ring")
