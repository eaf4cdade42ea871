import pytest

from listenstick.machine.rules import shipped_rules
from listenstick_lab import bearing_rules
from listenstick_lab.experiments.bearings import range_figures


@pytest.fixture(scope="module")
def published(data, lacking):
    path = data.parent / "bearings" / "geometries.csv"
    if not path.exists():
        lacking("put bearings/geometries.csv beside the folder of real recordings")
    return bearing_rules.read_published(path)


def test_the_shipped_rules_are_the_fitted_ones(published):
    assert bearing_rules.fit_rules(published) == shipped_rules()


def test_the_range_holds_the_bpfo_of_bearings_that_the_fit_never_saw(published):
    pairs = bearing_rules.cross_validated(published)
    assert len(pairs) == sum(bearing.orders is not None for bearing in published) > 800
    inside, width = range_figures(pairs)
    assert inside >= 0.9
    assert width <= 0.3
