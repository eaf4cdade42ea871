from itertools import combinations

import numpy as np
import onnxruntime
import pytest
import scipy.linalg
from skl2onnx import to_onnx
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import listenstick_lab.papers.conversion  # noqa: F401
from listenstick_lab.papers.classifiers import PNN, EigenClass, VariableDistances
from listenstick_lab.papers.ide import IDE

WINE, GRAPES = load_wine(return_X_y=True)


@pytest.mark.parametrize("estimator", [IDE(), EigenClass(), PNN(), VariableDistances()], ids=repr)
def test_scikit_learns_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)


def test_ide_follows_its_formulas():
    classes = [WINE[grape == GRAPES] for grape in range(3)]
    within = np.array([np.mean([abs(a - b) for a, b in combinations(c, 2)], 0) for c in classes])
    between = np.array([abs(a.mean(0) - b.mean(0)) for a, b in combinations(classes, 2)])
    vw, vb = within.max(0) / within.min(0), between.max(0) / between.min(0)
    scores = between.mean(0) / within.mean(0) / (vw / vw.max() + vb / vb.max())
    scores /= scores.max()

    ide = IDE().fit(np.column_stack([WINE, np.ones(len(WINE))]), GRAPES)
    np.testing.assert_allclose(ide.scores_, [*scores, 0])
    assert ide.get_support().tolist() == [*(scores >= 0.6), False]


@pytest.mark.filterwarnings("error")
def test_ide_survives_classes_without_spread_and_features_without_use():
    rows, labels = np.array([[0, 1], [0, 2], [1, 1], [1, 2], [3, 1.5]]), [0, 0, 1, 1, 2]
    assert IDE().fit(rows, labels).scores_.tolist() == [1, 0]
    assert IDE().fit_transform(np.ones((5, 2)), labels).shape == (5, 2)


def test_eigenclass_measures_by_generalised_eigenvalues():
    rows, labels, query = WINE[::9], GRAPES[::9], WINE[1]
    each = [np.abs(1 - scipy.linalg.eigvals(np.diag(row), np.diag(query))).sum() for row in rows]
    expected = [np.sort(np.array(each)[labels == grape])[:3].mean() for grape in range(3)]
    np.testing.assert_allclose(EigenClass().fit(rows, labels).distances([query]), [expected])


def test_eigenclass_replaces_zeros_and_gives_a_tie_to_the_first_class():
    model = EigenClass(k=1).fit([[0.0], [2e-4], [2e-4]], ["c", "b", "a"])
    np.testing.assert_allclose(model.distances([[0.0]]), [[1, 1, 0]], atol=1e-9)
    assert model.predict([[1.0]]).tolist() == ["a"]


def test_eigenclass_is_good_on_raw_features_and_worse_on_centred_ones():
    centred = make_pipeline(StandardScaler(), EigenClass())
    raw, scaled = (cross_val_score(m, WINE, GRAPES).mean() for m in (EigenClass(), centred))
    assert raw > 0.95 > scaled


def test_a_pnn_is_a_kernel_density_for_each_class():
    rows = StandardScaler().fit_transform(WINE)
    known, labels, queries = rows[::2], GRAPES[::2], rows[1::2]
    densities = [
        KernelDensity(bandwidth=2).fit(known[labels == grape]).score_samples(queries)
        + np.log(np.sum(labels == grape))
        for grape in range(3)
    ]
    assert (PNN(2).fit(known, labels).predict(queries) == np.argmax(densities, axis=0)).all()


def test_variable_distances_worked_by_hand():
    model = VariableDistances().fit([[-1, -2], [0, 0], [1, 2], [9, 9], [8, 7]], [0, 0, 0, 1, 1])
    assert model.distances([[3, 4]])[0, 0] == pytest.approx(5 * (3 / 1 + 4 / 2))


@pytest.mark.parametrize("grapes", [2, 3])
@pytest.mark.parametrize("k", [1, 3, 100])
def test_onnx_gives_the_same_answers(grapes, k):
    rows, labels = WINE[grapes > GRAPES].astype(np.float32), 5 * GRAPES[grapes > GRAPES]
    rows[::7, ::2] = 0
    model = make_pipeline(IDE(0.3), EigenClass(k)).fit(rows[::2], labels[::2])
    graph = to_onnx(model, rows, options={"zipmap": False}, target_opset=17)
    queries = np.vstack([rows, np.zeros_like(rows[:1]), 1e-44 * rows[1:2]])
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    found, shares = session.run(None, {"X": queries})
    np.testing.assert_array_equal(found, model.predict(queries))
    np.testing.assert_allclose(shares, model.predict_proba(queries), atol=1e-6)
