"""Frozen histories, for what no command prints of them."""

import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.monitor.history import FILE_NAME, open_history
from listenstick.monitor.history.salvage import salvage
from listenstick.monitor.history.schema import ALARMS_LOST
from listenstick.results import Rival, RunnerUp

FROZEN = Path(__file__).parents[1] / "frozen"


def copied(name, folder):
    return Path(shutil.copyfile(FROZEN / name, folder / FILE_NAME))


def test_a_history_without_routine_spectra_gains_them(tmp_path):
    path = copied("history.sqlite", tmp_path)

    def kept():
        with open_history(path) as history:
            return history.routine_spectra("drive end", most=9), history.trend("drive end")

    spectra, trend = kept()
    assert (spectra, trend.level_segments) == ([], ())
    config = tmp_path / "fan.toml"
    config.write_text('[[bearing]]\nname = "drive end"\nrpm = 1800\ndesignation = 6205')
    words = ["monitor", config, *["--replay", FROZEN / "outer.flac"] * 3, "--state-dir", tmp_path]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    (spectrum,), trend = kept()
    assert spectrum.verdict.faults == ("outer",)
    assert trend.level_segments


def test_a_history_without_the_later_tables_is_salvaged_whole(tmp_path):
    path = copied("history.sqlite", tmp_path)
    path.write_bytes(bytes(100) + path.read_bytes()[100:])
    past = salvage(path)
    assert past.saved_states["drive end"].alarm.faults == ("outer",)
    assert not past.facts[ALARMS_LOST]


def test_a_history_holds_its_routine_spectra_and_levels(tmp_path):
    with open_history(copied("history-spectra.sqlite", tmp_path)) as history:
        history.check()
        worn, new = history.routine_spectra("drive end", most=9)
        assert [each.level_db for each in history.measurements("drive end")] == [-34] * 6
    assert (worn.verdict.state, new.verdict.state, round(new.time)) == ("damage", "ok", 1798879268)
    assert worn.verdict.runner_up == RunnerUp(Rival("unidentified"), 1800.1, 10.1)
    envelope, waveform = worn.traces.envelope, worn.traces.waveform
    assert envelope.db.argmax() * envelope.bin_hz == pytest.approx(107.17, abs=0.01)
    assert (waveform.rms, waveform.kurtosis) == pytest.approx((0.02006, 2.798), rel=1e-3)
    assert (worn.traces.spectrum.db.size, len(worn.traces.bands_hz)) == (8000, 6)


def test_a_history_holds_its_urgencies_what_was_taught_and_how_a_latched_alarm_was_heard(tmp_path):
    with open_history(copied("history-taught.sqlite", tmp_path)) as history:
        history.check()
        urgencies = [each.urgency for each in history.measurements("drive end")]
        saved = history.saved_states()["drive end"]
    assert urgencies == ["watch", "plan", "plan"]
    (taught,), ((then,),) = saved.exemptions, saved.standing.conditions.values()
    assert (taught.fault, len(taught.thirds), taught.ruled_its_sound) == ("inner", 12, True)
    assert min(dict(taught.scores)["inner"], 1e6 * sum(taught.swings)) > 0.9
    assert (saved.standing.latched, then.fault, len(then.octaves)) == (True, "outer", 7)
