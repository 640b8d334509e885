"""Damaged files in the cache, with a checksum and as release 78ada96 wrote them, without one."""

import shutil
import time
import warnings

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from ricl_core.images import training
from ricl_core.images.features import keep_pca, split_features
from ricl_core.images.jobs import ImageParameters

CPU = torch.device("cpu")


def body_start(content):
    return 8 + int.from_bytes(content[:8], "little")


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-100],
    "body zeroed": lambda content: content[: body_start(content)].ljust(len(content), b"\0"),
    "sector zeroed": lambda content: content[:-1024] + bytes(512) + content[-512:],
    "sector erased": lambda content: content[:-1024] + b"\xff" * 512 + content[-512:],
    "name garbled": lambda content: content.replace(b"train.1", b"trXin.1").replace(b"roles", b"rXles"),
}


def drop_checksum(path):
    with safe_open(path, "np") as file:
        notes = {name: text for name, text in file.metadata().items() if name != "sha256"}
    save_file({name: array.copy() for name, array in load_file(path).items()}, path, notes or None)


def same_arrays(first, second):
    first, second = load_file(first), load_file(second)
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


@pytest.fixture(scope="module")
def sound(tiles, small, tmp_path_factory):
    """A finished run's cache, and the last checkpoint that it wrote."""
    cache, checkpoints = tmp_path_factory.mktemp("cache"), tmp_path_factory.mktemp("checkpoints")
    write = training.write

    def write_and_copy(path, *arguments, **notes):
        write(path, *arguments, **notes)
        if "checkpoint" in path.name:
            shutil.copy(path, checkpoints)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "CHECKPOINT_SECONDS", 0)
        patch.setattr(training, "write", write_and_copy)
        weights = training.pretrain(split_features(tiles, small, 0, cache), small, 0.0, 0, cache, CPU).path
    (features,), (checkpoint,) = cache.glob("features-*.safetensors"), checkpoints.iterdir()
    return {"features": features, "weights": weights, "checkpoint": checkpoint}


@pytest.fixture
def rerun(tiles, small, split, tmp_path):
    """Do the step that reads a kind of file."""

    def run(kind):
        if kind == "features":
            return split_features(tiles, small, 0, tmp_path)
        return training.pretrain(split, small, 0.0, 0, tmp_path, CPU)

    return run


@pytest.mark.parametrize("checksum", [True, False], ids=["checksum", "released"])
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", ["features", "checkpoint", "weights"])
@pytest.mark.slow
def test_a_damaged_file_is_named_set_aside_and_rebuilt(sound, rerun, tmp_path, kind, damage, checksum):
    path = tmp_path / sound[kind].name
    shutil.copy(sound[kind], path)
    if not checksum:
        drop_checksum(path)
    damaged = DAMAGE[damage](path.read_bytes())
    path.write_bytes(damaged)
    with pytest.warns(UserWarning, match=f"{path.name} is damaged"):
        rerun(kind)
    assert path.with_suffix(".damaged").read_bytes() == damaged
    result = sound["features" if kind == "features" else "weights"]
    assert same_arrays(tmp_path / result.name, result)


@pytest.mark.parametrize("kind", ["features", "checkpoint", "weights"])
def test_one_wrong_bit_is_noticed(sound, rerun, tmp_path, kind):
    content = bytearray(sound[kind].read_bytes())
    content[-4] ^= 1
    (tmp_path / sound[kind].name).write_bytes(content)
    with pytest.warns(UserWarning, match="do not match their checksum"):
        rerun(kind)


@pytest.mark.parametrize(("kind", "epochs"), [("features", None), ("checkpoint", [3, 1]), ("weights", [4])])
def test_a_sound_file_of_the_release_is_reused(sound, rerun, tmp_path, kind, epochs):
    path = tmp_path / sound[kind].name
    shutil.copy(sound[kind], path)
    drop_checksum(path)
    before = path.read_bytes()
    with warnings.catch_warnings(action="error"):
        result = rerun(kind)
    if epochs:
        assert [sitting["epochs"] for sitting in result.history["sittings"]] == epochs
        assert same_arrays(result.path, sound["weights"])
    assert kind == "checkpoint" or path.read_bytes() == before


def test_a_damaged_pca_is_named_and_rebuilt(tiles, small, tmp_path):
    axes = keep_pca(tiles, small, 0, tmp_path).axes
    (path,) = tmp_path.glob("pca-*")
    path.write_bytes(DAMAGE["body zeroed"](path.read_bytes()))
    with pytest.warns(UserWarning, match=f"{path.name} is damaged"):
        keep_pca(tiles, small, 0, tmp_path)
    assert np.array_equal(load_file(path)["axes"], axes)


def test_force_repairs_features_whose_damage_cannot_be_seen(tmp_path):
    def run(**given):
        (job,) = ImageParameters.parse(rules="nearest_mean", output_dir=tmp_path, **given).jobs()
        return job.run()["metrics"]

    right = run()
    (path,) = tmp_path.glob("cache/features-*.safetensors")
    save_file({name: rows * (-1 if "query" in name else 1) for name, rows in load_file(path).items()}, path)
    time.sleep(0.02)  # a tick of the file system's clock
    assert run() != right
    assert run(force=True) == right
