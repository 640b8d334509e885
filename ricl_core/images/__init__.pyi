from .attacks import attack as attack
from .datasets import load_images as load_images
from .episodes import Episodes as Episodes, pretraining_episodes as pretraining_episodes
from .evaluation import (
    CURVE as CURVE,
    evaluate_baseline as evaluate_baseline,
    final_episodes as final_episodes,
    summary_of as summary_of,
)
from .features import split_features as split_features
from .image_model import ImageModel as ImageModel
from .jobs import ImageParameters as ImageParameters
from .learner import DiagonalTransformer as DiagonalTransformer
from .model import SoftmaxTransformer as SoftmaxTransformer
from .protocol import Protocol as Protocol, stream as stream
from .studies import CertifiedParameters as CertifiedParameters, SplitsParameters as SplitsParameters
from .tables import (
    CERTIFIED as CERTIFIED,
    RULES as RULES,
    TITLES as TITLES,
    accuracy_curve as accuracy_curve,
    by_rule as by_rule,
    comparison as comparison,
    split_accuracies as split_accuracies,
    variant_table as variant_table,
)
from .updates import Updater as Updater
