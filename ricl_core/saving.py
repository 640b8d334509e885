"""Keeping any model with its score, and opening any record that has weights."""

import hashlib
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from .experiments.jobs import make_record
from .experiments.provenance import environment
from .experiments.records import plain, read_record
from .experiments.store import Store
from .experiments.weights import keep_weights, saved_state
from .linear.scoring.models import uncompiled
from .linear.scoring.score import Score
from .own_data import predictor
from .theory.checks import real_number, whole_number

_METRICS = ("clean_error", "robust_error", "standard_error", "cosine", "overflows", "attack")
_SOFTMAX = "ricl_core.images.model"  # named and not imported, since it needs the images extra
_IMAGE_RUNS = ("images", "certified_images")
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

    A ``LinearTransformer``'s weights go in the record. Those of any other module go in a file beside it.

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
    weights = plain(keep_weights(model, store.folder, re.sub(r"[^\w-]", "_", str(name))))
    if type(model).__module__ == _SOFTMAX:
        weights["module"]["protocol"] = asdict(model.protocol)  # type: ignore[call-overload]
    method = (
        "module" if "module" in weights else "unrestricted_transformer" if "P" in weights else "transformer"
    )
    if "depth" in settings and method == "transformer" and settings["depth"] != model.depth:
        raise ValueError(f"depth must be the model's, {model.depth}; got {settings['depth']!r}.")
    metrics = {key: getattr(score, key) for key in _METRICS}
    # The digest keeps apart the records of models that differ in nothing else.
    digest = hashlib.sha256(json.dumps([weights, metrics]).encode()).hexdigest()[:16]
    config |= {"method": method, **settings, "digest": digest}
    return store.save(make_record(config, {"metrics": metrics, **weights}, environment("user")))


def load_model(path: str | Path, into: nn.Module | None = None) -> Any:
    """The model in a record, or the transformer of the latest ``your_data`` run in a folder.

    A linear model comes as a ``Predictor``, whose ``transformer`` is the torch module. One from ``your_data``
    predicts at once: ``labels, radii = model.predict(x)``. Any other needs demonstrations first:
    ``model.prompt(x, y).predict(queries)``. A model of the image experiments comes as an ``ImageModel``, with its
    PCA, and any other softmax model as a torch module.

    A record holds no code. For a module of your own, build one like it and pass it as ``into``. It then gets the
    saved weights, and is returned.
    """
    path = Path(path).expanduser()
    if not path.is_file() and into is not None:
        raise ValueError(f"path must be a record's .json file; there is no file {path.absolute()}.")
    record = read_record(path) if path.is_file() else {}
    if record and record["config"]["experiment"] in _IMAGE_RUNS and record.keys() & {"weights", "step_sizes"}:
        from .images.saved import open_image_model

        model = open_image_model(record, path)
        return model if into is None else _filled(into, model.transformer.state_dict(), path)
    module = record.get("module", {})
    if into is None and "protocol" in module:
        from .images import Protocol, SoftmaxTransformer

        into = SoftmaxTransformer(Protocol(**module["protocol"]))
    if into is not None:
        return _filled(into, saved_state(record, path), path)
    if module:
        raise ValueError(
            f"{path} holds the weights of a {module['class']}, and not its code. Build one, and call "
            "load_model(path, into=that)."
        )
    return predictor.load_model(path)


def _filled(model: nn.Module, state: dict[str, Any], path: Path) -> nn.Module:
    target = uncompiled(model)
    # Checked first, because a load that fails half-way would leave the caller's model part changed.
    shapes = [
        {key: tuple(tensor.shape) for key, tensor in each.items()} for each in (state, target.state_dict())
    ]
    if unmatched := sorted(shapes[0].items() ^ shapes[1].items()):
        raise ValueError(f"into must have the weights that {path} has; these differ: {unmatched!r:.300}.")
    target.load_state_dict(state)
    return model
