from . import (
    display as display,
    experiments as experiments,
    images as images,
    linear as linear,
    own_data as own_data,
    theory as theory,
)
from .companion import recorded_results as recorded_results
from .experiments import load_records as load_records
from .linear import (
    Contexts as Contexts,
    LinearTransformer as LinearTransformer,
    construct as construct,
    context_matrix as context_matrix,
    evaluate as evaluate,
    pretrain as pretrain,
    sample_contexts as sample_contexts,
    sample_tokens as sample_tokens,
    train as train,
)
from .own_data import InContextClassifier as InContextClassifier, pretrained as pretrained
from .saving import load_model as load_model, save_model as save_model
from .theory import (
    GaussianMixture as GaussianMixture,
    margin_risk as margin_risk,
    robust_bayes as robust_bayes,
    robust_error as robust_error,
    standard_bayes as standard_bayes,
)
