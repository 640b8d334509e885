from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch

from ricl_core.images.episodes import held_out_episodes, pretraining_episodes
from ricl_core.images.features import Classes, split_features
from ricl_core.images.pictures import ImageSet


def test_each_seed_deals_every_class_into_one_group(tiles, small, split):
    groups = [split.pretraining.names, split.validation.names, split.test.names]
    assert [len(names) for names in groups] == [80, 5, 5]
    assert sorted(name for names in groups for name in names) == sorted(tiles.classes)
    assert split_features(tiles, small, seed=1).test.names != split.test.names


def test_pca_sees_only_the_training_images_of_pretraining_classes(tiles, small, split):
    def with_negatives(names):
        train = [
            255 - rows if name in names else rows
            for name, rows in zip(tiles.classes, tiles.train, strict=True)
        ]
        images = ImageSet(tiles.classes, train, [255 - rows for rows in tiles.query])
        return split_features(images, small, seed=0).pretraining.train[0]

    assert np.array_equal(
        with_negatives(split.validation.names + split.test.names), split.pretraining.train[0]
    )
    assert not np.allclose(with_negatives(split.pretraining.names[1:2]), split.pretraining.train[0])


def test_features_are_unwhitened_principal_components_of_unit_pixels(tiles, small):
    split = split_features(tiles, replace(small, components=5), seed=0)
    pixels = (
        np.concatenate([tiles.train[tiles.classes.index(name)] for name in split.pretraining.names]) / 255
    )
    features = np.concatenate(split.pretraining.train)
    assert np.abs(features.mean(axis=0)).max() < 1e-4
    assert np.cov(features.T) == pytest.approx(
        np.diag(np.linalg.eigvalsh(np.cov(pixels.T))[:-6:-1]), abs=1e-4
    )


def test_cached_features_are_the_same_and_belong_to_their_seed(tiles, small, split, tmp_path):
    split_features(tiles, small, 1, tmp_path)
    for _ in range(2):
        assert np.array_equal(split_features(tiles, small, 0, tmp_path).test.query, split.test.query)


def tagged(count):
    """Classes whose features read (class, image, 1 for a query image)."""
    train, query = (
        [np.array([(name, image, part) for image in range(12)], dtype=np.float32) for name in range(count)]
        for part in (0, 1)
    )
    return Classes([str(name) for name in range(count)], train, query)


def class_pairs(episodes):
    """Each task's (negative, positive) classes, having checked that a label means one class throughout."""
    classes = torch.cat([episodes.x, episodes.queries], dim=1)[..., 0].int()
    labels = torch.cat([episodes.y, episodes.labels], dim=1)
    assert not episodes.y.sum(dim=1).any() and not episodes.labels.sum(dim=1).any()
    return [
        tuple(row[signs == sign].unique().item() for sign in (-1, 1))
        for row, signs in zip(classes, labels, strict=True)
    ]


def test_an_epoch_uses_each_class_once_and_no_image_twice(small):
    episodes = pretraining_episodes(tagged(8), small, np.random.default_rng(0))
    assert sorted(name for pair in class_pairs(episodes) for name in pair) == list(range(8))
    tokens = torch.cat([episodes.x, episodes.queries], dim=1).flatten(end_dim=1)
    assert len(tokens.unique(dim=0)) == 8 * (6 + 5)
    assert not tokens[:, 2].any()


def test_held_out_episodes_cover_all_pairs_and_ask_about_query_images(small):
    episodes = held_out_episodes(tagged(10), small, np.random.default_rng(0))
    assert sorted(tuple(sorted(pair)) for pair in class_pairs(episodes)) == list(combinations(range(10), 2))
    assert not episodes.x[..., 2].any() and episodes.queries[..., 2].all()
