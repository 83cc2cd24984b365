import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwave import InputError, RotorwaveWarning
from rotorwave.datasets.splits import grouped_folds, join_groups


@given(
    st.lists(st.lists(st.integers(1, 9), min_size=3, max_size=9), min_size=2, max_size=5),
    st.integers(0, 99),
)
def test_groups_stay_whole_and_every_class_is_in_every_training_set(group_sizes, seed):
    rows = [
        (str(label), (label, group))
        for label, sizes in enumerate(group_sizes)
        for group, size in enumerate(sizes)
        for _ in range(size)
    ]
    labels = np.array([label for label, _ in rows])
    groups = join_groups([group for _, group in rows], range(len(rows)))
    folds = grouped_folds("set", list(labels), groups, folds=5, seed=seed)
    assert set(folds) == set(range(5))
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert all(set(labels[folds != fold]) == set(labels) for fold in range(5))


def test_copies_join_their_groups_even_through_a_chain():
    assert join_groups("aabbcd", "uvvwwx").tolist() == [0, 0, 0, 0, 0, 1]


def test_too_few_groups_are_explained():
    with pytest.raises(InputError, match="all recordings of b are in one group"):
        grouped_folds("set", list("aabb"), np.array([0, 1, 2, 2]), folds=2, seed=0)
    with pytest.warns(RotorwaveWarning, match="only 2 groups"):
        folds = grouped_folds("set", list("abab"), np.array([0, 0, 1, 1]), folds=5, seed=0)
    assert sorted(folds) == [0, 0, 1, 1]
