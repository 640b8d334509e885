"""Keeping any model with its score, and opening any record that has weights."""

import hashlib
import io
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from . import images
from .experiments.files import replacing
from .experiments.jobs import make_record
from .experiments.provenance import environment
from .experiments.records import DamagedRecord, check_model, plain, read_record
from .experiments.store import Store
from .linear.model import LinearTransformer
from .linear.pretrained import PretrainedTransformer
from .linear.scoring.models import uncompiled
from .linear.scoring.score import Score
from .own_data.jobs import LATEST
from .own_data.predictor import Predictor, pretrained
from .theory.checks import real_number, whole_number

_METRICS = ("clean_error", "robust_error", "standard_error", "cosine", "overflows", "attack")
_SOFTMAX = "ricl_core.images.model"  # named and not imported, since it needs the images extra
_IMAGE_RUNS, _IMAGE_WEIGHTS = ("images", "certified_images"), {"weights", "step_sizes"}
_COLUMNS = {"training", "path", "provenance", "module", "coefficients", "P", "Q"}  # of load_records


def save_model(
    model: nn.Module,
    score: Score,
    folder: str | Path = "runs",
    name: str = "my_model",
    *,
    epsilon: float | None = None,
    seed: int = 0,
    **settings: Any,
) -> Path:
    """Write a record of a model and its score, and return its path. No other record is replaced.

    The weights of a ``LinearTransformer``, or of what ``pretrain`` gives, go in the record. Those of any other
    module go in a file beside it.

    >>> import ricl_core as ricl
    >>> mixture = ricl.GaussianMixture([1, 0.5], [1, 0.1])
    >>> model = ricl.construct(mixture, epsilon=0.1, depth=3)
    >>> score = ricl.evaluate(model, ricl.sample_tokens(mixture, 4, 50, queries=10), epsilon=0.1)
    >>> load_model(save_model(model, score, "runs")).transformer.depth
    3

    Args:
        model: any torch module.
        score: what ``evaluate`` gave for it.
        folder: where the record goes.
        name: the record's ``experiment``, which starts the file's name.
        epsilon: the attack that the model was trained for, if you want it kept; 0 is standard training.
        seed: of its training.
        settings: anything else to keep, such as ``loops=4``. Each becomes a column of ``load_records``.
    """
    if not isinstance(model, nn.Module):
        raise ValueError(f"model must be a torch module, such as run.model; got {type(model).__name__}.")
    if not isinstance(score, Score) or not score.conditions:
        raise ValueError(f"score must be what ricl.evaluate returned; got {score!r:.80}.")
    config = {
        "experiment": str(name),
        "epsilon": None if epsilon is None else real_number("epsilon", epsilon),
        "seed": whole_number("seed", seed, least=0),
        **score.conditions,
    }
    if taken := sorted(settings.keys() & {*config, *_METRICS, *_COLUMNS, "method", "digest"}):
        raise ValueError(f"A record already uses the names {taken}. Give those settings other names.")
    try:
        json.dumps(settings := plain(settings))
    except TypeError as error:
        raise ValueError(f"settings must be numbers, text, lists or arrays; {error}.") from error

    model, store = uncompiled(model), Store(folder)
    if type(model) in (LinearTransformer, PretrainedTransformer):  # a subclass would need its code
        method, weights = model.as_record()  # type: ignore[operator]
    else:
        method, weights = "module", _keep_beside(model, store.folder / re.sub(r"[^\w-]", "_", str(name)))
    if "depth" in settings and "coefficients" in weights and settings["depth"] != model.depth:
        raise ValueError(f"depth must be the model's, {model.depth}; got {settings['depth']!r}.")
    metrics = {key: getattr(score, key) for key in _METRICS}
    # The digest keeps apart the records of models that differ in nothing else.
    digest = hashlib.sha256(json.dumps([weights, metrics]).encode()).hexdigest()[:16]
    config |= {"method": method, **settings, "digest": digest}
    return store.save(make_record(config, {"metrics": metrics, **weights}, environment("user")))


def _keep_beside(model: nn.Module, stem: Path) -> dict[str, Any]:
    """Write the weights to a file, and return the keys of a record that lead to it."""
    state = {key: tensor.detach().cpu() for key, tensor in model.state_dict().items()}
    torch.save(state, content := io.BytesIO())
    digest = hashlib.sha256(content.getvalue()).hexdigest()
    with replacing(path := Path(f"{stem}-weights-{digest[:16]}.pt")) as draft:
        draft.write_bytes(content.getvalue())
    module = {"class": type(model).__name__, "file": path.name, "sha256": digest}
    if type(model).__module__ == _SOFTMAX:
        module["protocol"] = plain(asdict(model.protocol))  # type: ignore[call-overload]
    return {"module": module}


def load_model(path: str | Path, into: nn.Module | None = None) -> Any:
    """The model in a record, or the transformer of the latest ``your_data`` run in a folder.

    A linear model comes as a ``Predictor``, whose ``transformer`` is the torch module. One from ``your_data``
    predicts at once: ``labels, radii = model.predict(x)``. Any other needs demonstrations first:
    ``model.prompt(x, y).predict(queries)``. A model of the image experiments comes as an ``ImageModel``, with its
    PCA, and any other softmax model as a torch module.

    A record holds no code. For a module of your own, build one like it and pass it as ``into``. It then gets the
    saved weights, and is returned.
    """
    path = Path(path).expanduser().absolute()
    if (path / LATEST).is_file():
        listed = pd.read_csv(path / LATEST).query("method == 'transformer'")
        path /= listed.sort_values("training", kind="stable").record.iloc[0]  # adversarial comes first
    if not path.is_file():
        raise ValueError(f"path must be a record, or a folder with {LATEST}; there is no file {path}.")
    check_model(record := read_record(path), path)
    try:
        if "module" in record:
            return _module(record["module"], path, into)
        is_image_model = record["config"]["experiment"] in _IMAGE_RUNS and record.keys() & _IMAGE_WEIGHTS
        model: Any = (
            images.ImageModel.from_record(record, path)
            if is_image_model
            else Predictor.from_record(record, path)
        )
    except (LookupError, TypeError) as error:
        raise DamagedRecord(f"{path} is damaged in its weights or their settings: {error!r}.") from error
    if model.transformer is None and (into is not None or "rule" not in record):
        raise ValueError(f"A record with coefficients or other weights is needed; {path} has none.")
    return model if into is None else _filled(into, model.transformer.state_dict(), path)


def _module(module: dict[str, Any], path: Path, into: nn.Module | None) -> Any:
    """The weights of ``save_model``'s file, in ``into`` or a model of ours. Reading them runs no code."""
    file = path.with_name(Path(module["file"]).name)
    if not file.is_file():
        raise ValueError(f"{path} needs its weights beside it, in {file.name}; that file is missing.")
    if hashlib.sha256(content := file.read_bytes()).hexdigest() != module["sha256"]:
        raise DamagedRecord(f"{file} is damaged: it does not match the checksum in {path.name}.")
    state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    if into is not None:
        return _filled(into, state, path)
    if "protocol" in module:
        return _filled(images.SoftmaxTransformer(images.Protocol(**module["protocol"])), state, path)
    if module["class"] == "PretrainedTransformer":  # as stored before these went in the record
        return pretrained(PretrainedTransformer(**state))
    raise ValueError(
        f"{path} holds the weights of a {module['class']}, and not its code. Build one, and call "
        "load_model(path, into=that)."
    )


def _filled(model: nn.Module, state: dict[str, Tensor], path: Path) -> nn.Module:
    target = uncompiled(model)
    # Checked first, because a load that fails half-way would leave the caller's model part changed.
    shapes = [{(key, *tensor.shape) for key, tensor in each.items()} for each in (state, target.state_dict())]
    if unmatched := sorted(shapes[0] ^ shapes[1]):
        raise ValueError(f"into must have the weights that {path} has; these differ: {unmatched!r:.300}.")
    target.load_state_dict(state)
    return model
