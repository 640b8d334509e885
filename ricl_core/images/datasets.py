"""Where each data set comes from, and how its files are laid out."""

import codecs
import io
import os
import pickle
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pooch

from .archives import Files, list_files
from .downloads import download
from .pictures import SUFFIXES, ImageSet, in_content_order, read_image

Groups = dict[str, list[PurePosixPath]]  # each class's files

OFFICIAL = {  # each archive's address and MD5 sum
    "cifar100": (
        "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
        "eb9058c3a382ffc7106e4002c42a8d85",
    ),
    "tiny_imagenet": ("http://cs231n.stanford.edu/tiny-imagenet-200.zip", "90528d7ca1a48142e341f4ef8d21d0de"),
    "caltech256": (
        "https://data.caltech.edu/records/nyy15-4j048/files/256_ObjectCategories.tar",
        "67b4f42ca05d46448c6bb8ecd2220f6d",
    ),
}
DATASETS = (*OFFICIAL, "folder", "tiles")
QUERY_FOLDERS = ("test", "testing", "val", "valid", "validation")  # the first that exists is used


def load_images(dataset: str, data_dir: Path | str | None = None) -> ImageSet:
    """Read a data set from an archive, an unpacked folder, or a folder that holds either.

    One of the paper's data sets is downloaded only if `data_dir` is None or an empty folder.
    """
    if dataset not in DATASETS:
        raise ValueError(f"Needed a dataset among {', '.join(DATASETS)}, got {dataset!r}")
    if (dataset == "folder" and not data_dir) or (dataset == "tiles" and data_dir):
        raise ValueError(
            f"Needed dataset 'folder' with a data_dir, or 'tiles' without, got {dataset!r} with {data_dir}"
        )
    if dataset == "tiles":
        return _tiles()
    source = locate(dataset, data_dir)
    files = list_files(source)
    pickles = {path.name: path for path in files if path.name in ("train", "test", "meta")}
    if dataset == "cifar100" and pickles:
        return _cifar_pickles(files, pickles)
    paths = [path for path in files if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise ValueError(f"Needed one folder of images for each class, got no images in {source}")
    # Folders that hold everything, such as the one an archive unpacks to, say nothing about classes.
    depth = len(Path(os.path.commonpath({path.parent for path in paths})).parts)
    if dataset == "caltech256":
        return _caltech(files, paths, depth)
    top = _by_folder(paths, depth)
    if not top:
        raise ValueError(f"Needed one folder of images for each class, got only {source / paths[0].parent}")
    parts = {name.lower(): members for name, members in top.items()}
    train = _by_folder(parts.get("train") or parts.get("training", []), depth + 1)
    if dataset == "tiny_imagenet":
        query = _tiny_queries(files, parts.get("val", []), train)  # test/ has no labels
    else:
        query = next(filter(None, (_by_folder(parts.get(name, []), depth + 1) for name in QUERY_FOLDERS)), {})
    side = 64 if dataset == "tiny_imagenet" else 32
    if not (train and query):
        if dataset != "folder":
            raise ValueError(
                f"Needed the training and query folders of {dataset}, got {list(top)[:5]} in {source}"
            )
        only_parts = parts.keys() <= {"train", "training", *QUERY_FOLDERS}
        return _hold_back_a_quarter(_decode(files, train if train and only_parts else top, side))
    if unmatched := sorted(train.keys() ^ query.keys()):
        raise ValueError(f"Needed training and query images of every class, got one kind of {unmatched[:5]}")
    return ImageSet(sorted(train), *(list(_decode(files, part, side).values()) for part in (train, query)))


def locate(dataset: str, data_dir: Path | str | None, shared: bool = False) -> Path:
    """A data set's archive or folder, downloaded if need be.

    In a folder that is `shared` with other data sets, as the user's cache is, only the official names count.
    """
    source = Path(data_dir).expanduser() if data_dir else Path(pooch.os_cache("ricl-core"))
    if data_dir and not source.exists():
        raise ValueError(f"Needed data_dir to be a folder or an archive, got {source}, which does not exist")
    if dataset == "folder" or source.is_file():
        return source
    url, md5 = OFFICIAL[dataset]
    archive = source / url.rpartition("/")[2]
    unpacked = source / archive.name.partition(".")[0]
    if found := next(filter(Path.exists, (unpacked, archive)), None):
        return found
    return download(url, md5, source) if shared or not data_dir or not any(source.glob("[!.]*")) else source


def _by_folder(paths: list[PurePosixPath], depth: int) -> Groups:
    """Group files by their folder at `depth`. Files that lie above it belong to no class."""
    groups = defaultdict(list)
    for path in paths:
        if len(path.parts) > depth + 1:
            groups[path.parts[depth]].append(path)
    return dict(groups)


def _decode(files: Files, groups: Groups, side: int) -> dict[str, np.ndarray]:
    return {
        name: in_content_order(read_image(path, files[path], side) for path in groups[name])
        for name in sorted(groups)
    }


def _hold_back_a_quarter(classes: dict[str, np.ndarray]) -> ImageSet:
    train = [rows[len(rows) // 4 :] for rows in classes.values()]
    return ImageSet(list(classes), train, [rows[: len(rows) // 4] for rows in classes.values()])


def _tiles() -> ImageSet:
    """Generated data: each of 90 classes is a square of four colours, and its 80 images are noisy copies."""
    rng = np.random.default_rng(0)
    colours = rng.uniform(40, 215, (90, 1, 3, 2, 2)) + rng.normal(0, 45, (90, 80, 3, 2, 2))
    pixels = np.kron(colours, np.ones((2, 2))).clip(0, 255).astype(np.uint8).reshape(90, 80, -1)
    return _hold_back_a_quarter({f"tile {index}": rows for index, rows in enumerate(pixels)})


def _caltech(files: Files, paths: list[PurePosixPath], depth: int) -> ImageSet:
    """80 images of each class, of which 20 are queries. The clutter class and nested strays are left out."""
    groups = _by_folder([path for path in paths if len(path.parts) == depth + 2], depth)
    groups.pop("257.clutter", None)
    if not groups:
        raise ValueError(f"Needed paths such as 001.ak47/001_0001.jpg, got {paths[0]}")
    return _hold_back_a_quarter({name: rows[:80] for name, rows in _decode(files, groups, 64).items()})


def _tiny_queries(files: Files, paths: list[PurePosixPath], train: Groups) -> Groups:
    """Label val/ by the folder that a user has sorted an image into, or else by val_annotations.txt."""
    texts = [content() for path, content in files.items() if path.name == "val_annotations.txt"]
    rows = (line.split() for text in texts for line in text.decode("utf-8-sig").splitlines())
    annotated = {row[0]: row[1] for row in rows if len(row) > 1}
    groups = defaultdict(list)
    for path in paths:
        name = next((part for part in path.parts if part in train), annotated.get(path.name))
        if name is None:
            raise ValueError(
                f"Needed a class folder or a line in val_annotations.txt for {path}, got neither"
            )
        groups[name].append(path)
    return dict(groups)


class _ArrayUnpickler(pickle.Unpickler):
    """Builds plain containers and NumPy arrays, and imports nothing."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "_reconstruct": lambda *_: np.empty(0, np.uint8),
            "_frombuffer": lambda data, _, shape, order: np.frombuffer(data, np.uint8).reshape(
                shape, order=order
            ),
            "ndarray": None,  # only ever an argument of _reconstruct
            "dtype": np.dtype,
            "encode": lambda text, _: codecs.encode(text, "latin1"),
        }
        if module.partition(".")[0] not in ("numpy", "_codecs") or name not in allowed:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return allowed[name]


def _cifar_pickles(files: Files, pickles: dict[str, PurePosixPath]) -> ImageSet:
    def text(value: bytes | str) -> str:
        return value.decode() if isinstance(value, bytes) else value

    def read(name: str, *keys: str) -> list[Any]:
        try:
            content = _ArrayUnpickler(io.BytesIO(files[pickles[name]]()), encoding="bytes").load()
            return [{text(key): value for key, value in content.items()}[key] for key in keys]
        except (pickle.UnpicklingError, EOFError, KeyError, AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"Needed CIFAR-100's file '{name}', holding {keys}, got {error!r}") from error

    names = [text(name) for name in read("meta", "fine_label_names")[0]]
    parts = []
    for part in ("train", "test"):
        data, labels = read(part, "data", "fine_labels")
        parts.append([in_content_order(data[np.equal(labels, label)]) for label in np.argsort(names)])
    return ImageSet(sorted(names), *parts)
