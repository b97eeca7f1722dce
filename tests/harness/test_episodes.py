from dataclasses import astuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from alfbench.episodes import Shape, draw_episodes
from alfbench.streams import Streams

SIZES = np.array([30, 45, 30, 60, 31, 30, 90])
CLASS_OF_ROW = np.repeat(np.arange(len(SIZES)), SIZES)

shapes = st.builds(
    Shape,
    ways=st.integers(2, 7),
    pool=st.integers(2, 20),
    queries=st.integers(1, 5),
    heldout=st.integers(0, 5),
    initial=st.integers(0, 2),
    imbalance=st.sampled_from([None, 0.01, 1.0]),
)


def test_streams_are_splitmix64():
    stream = Streams(np.array([1234567], np.uint64))
    first = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [*stream.bits(2)[0], stream.bits()[0]] == first


@given(shapes, st.integers(0, 2**64))
def test_an_episode_is_well_formed(shape, seed):
    for pool, labels, queries, heldout, initial in zip(
        *map(np.asarray, astuple(draw_episodes(SIZES, shape, seed, range(5)))), strict=True
    ):
        rows = np.concatenate([pool, queries, heldout])
        assert len(set(rows)) == shape.ways * (shape.pool + shape.queries + shape.heldout)
        classes = CLASS_OF_ROW[queries[:: shape.queries]]
        assert len(set(classes)) == len(set(labels)) == shape.ways
        assert (CLASS_OF_ROW[pool] == classes[labels]).all()
        assert (CLASS_OF_ROW[queries] == classes.repeat(shape.queries)).all()
        assert (CLASS_OF_ROW[heldout] == classes.repeat(shape.heldout)).all()
        assert (np.bincount(labels[initial], minlength=shape.ways) == shape.initial).all()
        assert shape.imbalance or (np.bincount(labels) == shape.pool).all()


@given(shapes)
def test_an_episode_depends_on_its_number_and_not_on_its_run(shape):
    whole, part = (draw_episodes(SIZES, shape, 3, numbers) for numbers in (range(9), range(4, 6)))
    for everything, some in zip(astuple(whole), astuple(part), strict=True):
        assert (everything[4:6] == some).all()


def test_episodes_never_change():
    """Published results name episodes by number, so these rows are part of the format."""
    episodes = draw_episodes(SIZES, Shape(2, 3, 1), 0, range(7, 8))
    assert episodes.pool.tolist() == [[204, 306, 199, 226, 207, 235]]


def test_classes_and_examples_are_uniform_and_pools_are_shuffled():
    episodes = draw_episodes(np.full(6, 20), Shape(3, 5, 2), 0, range(6000))
    assert chisquare(np.bincount(episodes.pool[:, 0])).pvalue > 0.01
    assert chisquare(np.bincount(episodes.queries[:, 0])).pvalue > 0.01
    assert chisquare(np.bincount(episodes.pool_labels[:, 0])).pvalue > 0.01


def test_imbalanced_shares_have_the_dirichlets_variance():
    shape = Shape(5, 100, 1, imbalance=2.0)
    labels = draw_episodes(np.full(5, 600), shape, 0, range(2000)).pool_labels.numpy()
    shares = np.stack([(labels == label).mean(1) for label in range(5)])
    np.testing.assert_allclose(shares.mean(1), 0.2, atol=0.01)
    np.testing.assert_allclose(shares.var(), 0.2 * 0.8 / (5 * 2 + 1), rtol=0.05)
