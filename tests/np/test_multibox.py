"""Anchors, targets and detections, on a case small enough to work out."""

import math

import numpy
import pytest
from numpy.testing import assert_allclose

from engine import MXNetError, nd, np, npx

ANCHORS = [[[0, 0, 0.5, 0.5], [0.05, 0, 0.55, 0.5], [0.5, 0.5, 1, 1], [0, 0.5, 0.5, 1]]]


def test_anchors_surround_each_pixel():
    anchors = npx.multibox_prior(np.zeros((1, 1, 1, 2)), sizes=[0.5], ratios=[1, 4], clip=True)
    left = [[0.125, 0.25, 0.375, 0.75], [0, 0.375, 0.5, 0.625]]
    assert_allclose(anchors[0], left + [[x0 + 0.5, y0, x1 + 0.5, y1] for x0, y0, x1, y1 in left])


def test_targets_keep_the_hardest_background():
    label, scores = nd.array([[[2, 0, 0, 0.5, 0.25], [-1] * 5]]), nd.array([[[0, 0, 0, 0], [0, 0, 1, 5]]])
    offsets, mask, classes = nd.contrib.MultiBoxTarget(nd.array(ANCHORS), label, scores, negative_mining_ratio=1)
    assert (classes.tolist(), mask.tolist()) == ([[3, -1, -1, 0]], [[1] * 4 + [0] * 12])
    assert_allclose(offsets[0, :4], [0, -2.5, 0, math.log(0.5) / 0.2], 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_objects_claim_anchors_as_in_a_bipartite_matching(dtype):
    """On a coarse grid, where overlaps tie and objects compete. Each object has its place as its class."""
    rng = numpy.random.default_rng(0)
    anchors, objects = [
        nd.array(numpy.sort(rng.integers(0, 5, (*shape, 2, 2)), -2).reshape(*shape, 4), dtype=dtype)
        for shape in ((1, 14), (40, 9))
    ]
    kinds = nd.array(numpy.where(numpy.arange(9) == rng.integers(0, 12, (40, 1)), -1, range(9)), dtype=dtype)
    label, scores = nd.concat(kinds[..., None], objects, dim=2), nd.zeros((40, 2, 14), dtype=dtype)
    classes = nd.contrib.MultiBoxTarget(anchors, label, scores, overlap_threshold=0, ignore_label=0)[2]
    overlaps = nd.contrib.box_iou(anchors[0], objects).swapaxes(0, 1) * (nd.cumsum(kinds < 0, 1) == 0)[:, None]
    assert (classes - 1).tolist() == nd.contrib.bipartite_matching(overlaps, threshold=1e-6)[0].tolist()


def test_detections_suppress_overlaps_of_their_class():
    probabilities, anchors = np.array([[[0.3, 0.1, 0.4, 1], [0.7, 0.9, 0, 0], [0, 0, 0.6, 0]]]), np.array(ANCHORS)
    rows = npx.multibox_detection(probabilities, np.zeros((1, 16)), anchors)[0]
    boxes = ANCHORS[0]
    assert_allclose(rows, [[0, 0.9, *boxes[1]], [-1, 0.7, *boxes[0]], [1, 0.6, *boxes[2]], [-1] * 6], atol=1e-6)
    with pytest.raises(MXNetError, match="loc_pred"):
        npx.multibox_detection(probabilities, np.zeros((1, 4)), anchors)


@pytest.mark.parametrize("place", range(4))
def test_a_cell_of_a_region_keeps_its_nan(place):
    image = nd.array([math.nan if i == place else i for i in range(4)]).reshape((1, 1, 2, 2))
    assert math.isnan(nd.ROIPooling(image, nd.array([[0, 0, 0, 1, 1]]), (1, 1), 1).asscalar())
