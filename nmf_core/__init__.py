"""Non-negative matrix factorisation with error bars. Rows are samples: ``matrix ≈ weights @ bases``."""

from nmf_core import export, prepare
from nmf_core.analysis.posterior import Posterior
from nmf_core.analysis.rank import RankScan, select_rank
from nmf_core.dataset import Dataset
from nmf_core.errors import InputError
from nmf_core.examples import EXAMPLES, example
from nmf_core.matching import match
from nmf_core.methods.settings import Settings
from nmf_core.readers import Ambiguous, read
from nmf_core.readers.amounts import read_amounts
from nmf_core.run import Run, fit, load, start
from nmf_core.tuning.search import Search, search

__all__ = [
    "EXAMPLES",
    "Ambiguous",
    "Dataset",
    "InputError",
    "Posterior",
    "RankScan",
    "Run",
    "Search",
    "Settings",
    "example",
    "export",
    "fit",
    "load",
    "match",
    "prepare",
    "read",
    "read_amounts",
    "search",
    "select_rank",
    "start",
]
