from .construction import construct as construct
from .contexts import (
    Contexts as Contexts,
    context_matrix as context_matrix,
    sample_contexts as sample_contexts,
)
from .diagnosis import ShortfallWarning as ShortfallWarning
from .engines.engine import Engine as Engine
from .evaluation import Score as Score, evaluate as evaluate
from .families import varied_tasks as varied_tasks
from .fitting import fit as fit
from .model import LinearTransformer as LinearTransformer
from .moments import Moments as Moments, nearest_mean as nearest_mean, plug_in as plug_in
from .optimiser import Schedule as Schedule
from .pretrained import PretrainedTransformer as PretrainedTransformer, prompt_units as prompt_units
from .pretraining import compare_rules as compare_rules, pretrain as pretrain
from .rules import LinearRule as LinearRule
from .scoring.pgd import pgd as pgd
from .tokens import Tokens as Tokens, sample_tokens as sample_tokens
from .training import Checkpoint as Checkpoint, Run as Run, train as train
from .votes import moments_of_parts as moments_of_parts, radius_of_parts as radius_of_parts, vote as vote
