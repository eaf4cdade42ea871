"""What marking an alarm as false excuses, and what it does not."""

from datetime import timedelta

import pytest

import listenstick
from listenstick.diagnosis.exemptions import Exemption, Likeness
from listenstick.diagnosis.measure.levels import BandLevels, finding_level_db
from listenstick.errors import InputError

SOON = "[alarm]\ndeparture_after_s = 20"


def test_a_false_alarm_excuses_no_other_defect_of_the_same_part(watched, recorded):
    monitor, small = watched(rpm=1797), recorded("cwru/130")
    assert monitor.hear(small, small)[-1] == "w"
    monitor.command("false")
    assert monitor.hear(small, recorded("cwru/97")) == "o" * 6
    assert monitor.hear(*[recorded("cwru/234")] * 4)[-1] == "d"


def test_a_loud_noise_that_was_marked_false_excuses_no_friction(watched, sounds):
    monitor, x = watched(SOON, taught=sounds.machine(15)), sounds.machine(30)
    loud = x + sounds.noise(x, 14, band_hz=(20, 7900))
    assert monitor.hear(loud)[-1] == "w"
    monitor.command("false")
    assert not set(monitor.hear(loud)) & {"w", "d"}
    monitor.hear(x + sounds.noise(x, 0, band_hz=(4500, 7800)))
    assert monitor.status.shown.conditions == ("friction",)


@pytest.mark.parametrize(("false", "other"), [(144, 130), (234, 144), (246, 156)])
def test_a_false_alarm_excuses_no_defect_that_is_duller(watched, recorded, false, other):
    monitor = watched(rpm=1797)
    monitor.hear(*[recorded(f"cwru/{false}")[:144000]] * 2)
    monitor.command("false")
    monitor.hear(recorded(f"cwru/{other}"))
    assert all(report.status.heard.state.flagged for report in monitor.reports)


HIT = "hit-spectraquest/"
AS_LOUD = [("IR2", "IR5", 1200), ("IR2", "IR8", 600), ("IR5", "IR8", 900)]  # within 3 dB


@pytest.mark.parametrize(("false", "larger", "rpm"), AS_LOUD)
def test_a_false_alarm_excuses_no_defect_that_rings_otherwise(
    watched, route, recorded, false, larger, rpm
):
    x, y = (recorded(f"{HIT}{name}_{rpm}") for name in (false, larger))
    monitor = watched(rpm=rpm)
    monitor.hear(*[x] * 4)
    monitor.command("false")
    assert monitor.hear(x, x)[-1] == "o"
    assert monitor.hear(*[y] * 8)[-1] == "d"
    point = route(f"rpm = {rpm}\ndesignation = 6205")
    point.visit(x)
    point.listed("--false", "fan/de", "--on", point.day(0) + timedelta(days=1))
    point.visit(x / 2)
    assert point.listed()["state"] == "ok"
    point.visit(y)
    assert point.listed()["state"] != "ok"


@pytest.mark.parametrize("after_a_departure", [False, True])
def test_a_second_part_that_passes_for_a_false_alarms_echo_is_in_doubt(
    watched, recorded, after_a_departure
):
    healthy, inner, outer = (recorded(f"cwru/{n}")[:144000] for n in (97, 105, 130))
    monitor = watched(SOON, rpm=1797, taught=healthy if after_a_departure else None)
    if after_a_departure:  # which was marked as false too, and has no scores
        assert monitor.hear(*[4 * healthy] * 8)[-1] == "w"
        monitor.command("false")
    monitor.hear(inner, inner)
    monitor.command("false")
    assert monitor.hear(inner) == "ooo"
    assert monitor.hear(inner + outer * inner.std() / outer.std() / 3) == "uuu"
    assert monitor.status.shown.cause == "under_false_alarm"
    assert "outer race" in monitor.status.shown.reason


@pytest.mark.parametrize(
    ("false", "larger", "rpm"),
    [
        ("cwru/130", "cwru/234", 1797),
        *((f"{HIT}{a}_{n}", f"{HIT}{b}_{n}", n) for a, b, n in AS_LOUD),
    ],
)
def test_with_the_speed_alone_a_false_alarm_excuses_no_other_defect(
    watched, route, recorded, false, larger, rpm
):
    x, y, monitor = recorded(false), recorded(larger), watched(rpm=rpm, bearing="")
    assert monitor.hear(*[x] * 4)[-1] == "w"
    monitor.command("false")
    assert monitor.hear(x)[-1] == "o"
    assert monitor.hear(*[y] * 5)[-1] == "w"
    point = route(f"rpm = {rpm}")
    point.visit(x)
    point.listed("--false", "fan/de", "--on", point.day(0) + timedelta(days=1))
    point.visit(y)
    assert point.listed()["state"] != "ok"


def test_a_strong_false_alarm_excuses_no_heavier_defect_that_sounds_weak(route, recorded):
    point = route("rpm = 600\norders = [3.052, 4.948, 1.991, 0.3815]")
    point.visit(recorded("adi/0600_LOR_GS_BaLo_WA_11lb"))
    point.listed("--false", "fan/de", "--on", point.day(0) + timedelta(days=1))
    point.visit(recorded("adi/0600_HOR_GS_BaLo_WA_11lb"))
    assert point.listed()["cause"] == "under_false_alarm"


def test_a_hiss_that_was_marked_false_stays_so_as_it_fades(watched, sounds):
    monitor = watched("[alarm]\ndeparture_after_s = 15", taught=sounds.machine(15))
    x = sounds.machine(27)
    loud, faded = (x + sounds.noise(x, db, band_hz=(2000, 7800)) for db in (12, 6))
    assert monitor.hear(loud)[-1] == "w"
    monitor.command("false")
    assert not set(monitor.hear(faded)) & set("wd")


@pytest.mark.parametrize("band_hz", [(500, 1500), (100, 5500)])
def test_a_background_brings_a_false_alarm_back_only_if_it_lasts(
    watched, recorded, sounds, band_hz
):
    monitor, x = watched("[alarm]\ndeparture_after_s = 60", rpm=1797), recorded("cwru/105")[:144000]
    monitor.hear(x, x)
    monitor.command("false")
    noise = sounds.noise(x, 3, band_hz=band_hz)
    assert set(monitor.hear(*[x + noise] * 6)) == {"u"}
    assert monitor.hear(*[x + noise] * 8)[-1] == "w"
    assert monitor.hear(*[2 * x + noise] * 4)[-1] == "d"


def test_a_doubt_under_a_false_alarm_can_be_marked_false_too(watched, route, recorded):
    x, other = (recorded(f"cwru/{n}")[:144000] for n in (105, 130))
    monitor, both = watched(rpm=1797), x + other * x.std() / other.std() / 3
    monitor.hear(x, x)
    monitor.command("false")
    assert monitor.hear(both, *[x] * 4)[-1] == "o"
    with pytest.raises(InputError, match="no alarm to mark"):  # that doubt has passed
        monitor.command("false")
    assert monitor.hear(both, both)[-1] == "u"
    monitor.command("false")
    assert monitor.hear(*[both] * 5)[-1] == "o"

    point = route("rpm = 1797\ndesignation = 6205")
    for visit, heard in enumerate((x, both)):
        point.visit(heard)
        assert point.listed()["state"] == ("damage", "unknown")[visit]
        point.listed("--false", "fan/de", "--on", point.day(visit) + timedelta(days=1))
    point.visit(both)
    assert point.listed()["state"] == "ok"


def test_a_false_alarm_as_release_0_2_stored_it_still_excuses_its_sound_and_no_other(recorded):
    def heard(name):
        verdict = listenstick.diagnose(recorded(name), 16000, rpm=1797, bearing="6205")
        return verdict.findings[0], BandLevels(verdict.sound.octaves_db, verdict.sound.thirds_db)

    finding, bands = heard("cwru/130")
    # That release read this recording's level 4.4 dB higher.
    stored = Exemption("", bands.octaves, finding_level_db(finding, bands.octaves) + 4.4, "outer")
    assert stored.likeness(finding, bands) is Likeness.SAME
    assert stored.accounts_for("inner", 0.9)
    assert stored.likeness(*heard("cwru/234")) is Likeness.OTHER


def test_a_room_as_loud_as_the_machine_is_forgotten_once_its_alarm_is_marked_false(route, sounds):
    point, x = route(), sounds.machine(4)
    point.visit(sounds.noise(x, 15, slope=2), x)
    point.listed("--false", "fan/de", "--on", point.day(1) + timedelta(days=1))
    point.visit(sounds.machine(4), sounds.machine(4))
    _, departed, _, last = point.listed()["visits"]
    assert (departed["state"], last["state"]) == ("warning", "ok")
    assert last["health_db"] < 3
