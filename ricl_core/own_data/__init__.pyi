from .encoder import switch_lengths as switch_lengths
from .estimator import InContextClassifier as InContextClassifier
from .fit import fit_mixture as fit_mixture
from .jobs import (
    OwnDataParameters as OwnDataParameters,
    certified_rows as certified_rows,
    held_out_errors as held_out_errors,
    list_latest as list_latest,
    unit as unit,
)
from .predictor import Predictor as Predictor, pretrained as pretrained
from .reading import read_table as read_table
