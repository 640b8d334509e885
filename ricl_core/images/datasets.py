"""The folder layouts of the data sets."""

from pathlib import Path

from .pictures import ImageSet, in_content_order, read_image


def load_images(dataset: str, root: Path) -> ImageSet:
    names = sorted(folder.name for folder in (root / "train").iterdir())
    train = {
        name: [file for file in (root / "train" / name).rglob("*.*") if file.suffix != ".txt"]
        for name in names
    }
    if dataset == "cifar100":
        side, query = 32, {name: list((root / "test" / name).iterdir()) for name in names}
    else:
        side, query = 64, {name: [] for name in names}
        for line in (root / "val/val_annotations.txt").read_text().splitlines():
            file, name = line.split()[:2]
            query[name].append(root / "val/images" / file)
    parts = (
        [in_content_order(read_image(file, side) for file in part[name]) for name in names]
        for part in (train, query)
    )
    return ImageSet(names, *parts)
