import numpy as np
import pytest

from listenstick.diagnosis.baseline.comparison import Leeway, compare_shape
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.measure.signature import SHIFTS, Signature
from listenstick.examination import Extent

USUAL_DB = np.linspace(-30, -50, 19)
USUAL = Condition(learned="", seconds=9, levels_db=tuple(USUAL_DB), levels_spread_db=(0,) * 19)
RIPPLE_DB = 4 * (-1) ** np.arange(19)  # another shape, with no band that stands out


def departure(change_db, *, turning=False, alarmed=False):
    heard = Signature(3, np.tile(USUAL_DB + change_db, (SHIFTS.size, 1)), None)
    return compare_shape(heard, [USUAL], Leeway.SPOT, turning=turning, alarmed=alarmed).departure


@pytest.mark.parametrize("alarmed", [False, True])
@pytest.mark.parametrize("gain_db", [-40, -12, 0, 12, 40])
def test_gain_changes_nothing(gain_db, alarmed):
    same = departure(gain_db, alarmed=alarmed)
    assert (same.extent, same.health_db, same.changes) == (Extent.WITHIN, 0, ())
    treble_db = 25.0 * (np.arange(19) > 13)
    plain = departure(treble_db)
    assert plain.extent >= Extent.SMALL
    assert departure(treble_db + gain_db, turning=True).health_db == pytest.approx(plain.health_db)


def test_another_and_much_quieter_sound_is_a_stop_unless_the_shaft_is_heard():
    assert departure(RIPPLE_DB - 20).extent is Extent.AT_REST
    assert departure(RIPPLE_DB - 20, turning=True).extent is Extent.WITHIN


def test_another_and_louder_sound_raises_no_alarm_and_ends_none():
    assert departure(RIPPLE_DB + 20).extent is Extent.WITHIN
    assert departure(RIPPLE_DB + 20, alarmed=True).extent is Extent.SMALL
