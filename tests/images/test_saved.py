import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file, save_file

import ricl_core as ricl
from ricl_core.experiments.records import read_record, write_record
from ricl_core.experiments.sweep import run_sweep
from ricl_core.images import (
    ImageParameters,
    attacks,
    final_episodes,
    load_images,
    split_features,
)
from ricl_core.images.pictures import ImageSet


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("finished")
    settings = ImageParameters.parse(
        device="cpu",
        epochs=3,
        rules="standard, nearest_mean",
        output_dir=root / "runs",
        cache_dir=root / "store",
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attacks, "ITERATIONS", 2)
        run_sweep(settings.jobs(), settings.output_dir)
    return root


@pytest.fixture
def root(finished, tmp_path):
    """A run that has moved, along with its own cache_dir."""
    return shutil.copytree(finished, tmp_path / "moved")


def opened(root, method="transformer", released=False):
    path = next(root.glob(f"runs/images-{method}-*.json"))
    if released:
        write_record(path, {key: value for key, value in read_record(path).items() if key != "cache_dir"})
    return ricl.load_model(path)


def test_an_opened_model_makes_the_errors_in_its_record(root, tiles):
    model = opened(root)
    x, y, queries, answers = final_episodes(split_features(tiles, model.protocol, 0), model.protocol, 0)
    scores = model(x, y, queries)
    recorded = ricl.load_records(root).set_index("method").clean_error["transformer"]
    assert (answers * scores <= 0).float().mean().item() == pytest.approx(recorded)
    alone = model(x[3].double().numpy(), y[3].int().tolist(), queries[3])
    torch.testing.assert_close(alone, scores[3], atol=1e-4, rtol=0)


def test_new_pictures_get_the_features_that_training_gave_them(root, tiles):
    model = opened(root)
    split = split_features(tiles, model.protocol, 0)
    rows = tiles.query[tiles.classes.index(split.test.names[0])]
    pictures = rows.reshape(-1, 3, 4, 4).transpose(0, 2, 3, 1)
    Image.fromarray(pictures[0]).save(root / "first.png")
    features = model.features([root / "first.png", Image.fromarray(pictures[1]), *pictures[2:]])
    assert features.numpy() == pytest.approx(split.test.query[0], abs=1e-5)
    assert model.pixels(features) == pytest.approx(pictures / 255, abs=1e-4)  # a tile has only 12 numbers
    assert model.pixels(30 * features).max() == 1 < model.pixels(30 * features, clip=False).max()


@pytest.mark.parametrize("place", ["runs", "runs/cache"])
@pytest.mark.slow
def test_a_released_model_opens_and_its_pca_is_recovered_to_match_its_features(root, tiles, place):
    expected = opened(root).features(tiles.train[0])
    cache = shutil.copytree(root / "store", root / place, dirs_exist_ok=True)
    next(cache.glob("pca-*")).unlink()
    (path,) = cache.glob("features-*.safetensors")
    flips = np.resize(np.float32([1, -1]), expected.shape[1])  # as another machine's SVD may have it
    save_file({name: rows * flips for name, rows in load_file(path).items()}, path)

    model = opened(root, released=True)
    with pytest.raises(ValueError, match=r"recover_pca\(.*load_images\('tiles'\)"):
        model.features(tiles.train[0])
    with pytest.raises(ValueError, match=tiles.fingerprint):
        model.recover_pca(ImageSet(tiles.classes, tiles.query, tiles.train))
    model.recover_pca(load_images("tiles"))
    again = opened(root, released=True).features(tiles.train[0])
    assert again.numpy() == pytest.approx(expected.numpy() * flips, abs=1e-4)


def test_a_pca_that_does_not_give_the_cached_features_is_not_kept(root, tiles):
    next(root.glob("store/pca-*")).unlink()
    (path,) = root.glob("store/features-*.safetensors")
    save_file({name: rows[::-1].copy() for name, rows in load_file(path).items()}, path)
    with pytest.raises(ValueError, match=f"{path.name} cannot be recovered"):
        opened(root).recover_pca(tiles)
    assert not list(root.glob("store/pca-*"))


def test_a_record_without_usable_weights_says_why(root):
    with pytest.raises(ValueError, match=r"weights is needed; .*nearest_mean.* has none"):
        opened(root, "nearest_mean")
    (weights,) = root.glob("store/weights-*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{weights.name} is damaged.*train it again"):
        opened(root)
    shipped = next(ricl.recorded_results("images").glob("images-transformer-*.json"))
    with pytest.raises(ValueError, match=f"{read_record(shipped)['weights']} is not in"):
        ricl.load_model(shipped)


def test_a_prompt_of_the_wrong_kind_is_refused(root):
    model, x = opened(root), torch.zeros(4, 32)
    with pytest.raises(ValueError, match="y must be −1 or"):
        model(x, [1, 1, 2, 2], x)
    with pytest.raises(ValueError, match=r"got \(4, 32\), \(4,\) and \(4, 7\)"):
        model(x, [1, 1, -1, -1], x[:, :7])
