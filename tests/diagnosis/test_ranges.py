"""A drive's range of speeds, in which a fault's own family may pass for the shaft."""

import pytest

import listenstick
from listenstick.machine.catalogue import look_up
from listenstick.sources.manifest import read_manifest
from listenstick.sources.simulator import Scene, render
from listenstick_lab.datasets import trials
from listenstick_lab.experiments.scoring import ours


@pytest.fixture
def diagnosed(data):
    rows = [row for name in ("manifest", "adi") for row in read_manifest(data / f"{name}.csv")]
    by_name = {row.file.relative_to(data).with_suffix("").as_posix(): row for row in rows}

    def diagnose(name, rpm):
        (trial,) = trials.recorded([by_name[name]])
        return ours(None, "nothing", trial.telling(rpm=rpm, rpm_measured=False))

    return diagnose


@pytest.mark.parametrize(
    ("name", "in_range", "part", "rpm"),
    [
        ("fstf-air/ball_1800", (720, 1890), "ball", 1811),
        ("fstf-stethoscope/ball_1812", (720, 1890), "ball", 1811),
        ("cwru/3005", (360, 1980), "ball", 1797),
        ("adi/1800_LIR_GS_BaLo_WA_00lb", (1620, 3600), "inner", 1800),
    ],
)
def test_a_strong_family_does_not_crowd_the_shaft_out(diagnosed, name, in_range, part, rpm):
    verdict = diagnosed(name, in_range)
    assert (verdict.state, verdict.faults) == ("damage", (part,))
    assert verdict.rpm == pytest.approx(rpm, rel=0.01)


@pytest.mark.parametrize(
    ("name", "in_range"),
    [("fstf-air/ball_600", (240, 630)), ("fstf-stethoscope/ball_636", (190, 1140))],
)
def test_a_cages_swell_does_not_pass_for_a_sound_machines_slower_shaft(diagnosed, name, in_range):
    verdict = diagnosed(name, in_range)
    assert (verdict.state, verdict.cause) == ("unknown", "speed_ambiguous")
    assert "narrower range" in verdict.advice


def test_a_shaft_that_swells_is_known_by_its_tones(diagnosed):
    assert diagnosed("adi/3000_GoB_GS_HImL_WA_11lb", (2700, 9000)).state == "ok"


@pytest.mark.parametrize("build", [1, 3, 4])
def test_with_no_geometry_a_tall_family_at_a_cages_rate_is_never_ok(build):
    scene = Scene(2400, look_up("6205").orders, {"cage": -9}, build=build)
    assert listenstick.diagnose(render(scene, seconds=12), 16000, rpm=(300, 3000)).state != "ok"
