"""Model runs: what a real model writes from a template's IDs, and where that template stops it."""

from rolecall.runs.models.evaluation import BATCH_SIZE, MAX_TOKENS, evaluate, generate
from rolecall.runs.models.generator import Generator
from rolecall.runs.models.model import Evaluation, Outcome, Parsed, Reply, Result, Tally
from rolecall.runs.models.prompts import Prompt, prompts_of_cases, prompts_of_probes, prompts_of_rows, sample
from rolecall.runs.models.served import server_generator
from rolecall.runs.models.weights import device, load_hub_weights, load_weights

__all__ = [
    "BATCH_SIZE",
    "MAX_TOKENS",
    "Evaluation",
    "Generator",
    "Outcome",
    "Parsed",
    "Prompt",
    "Reply",
    "Result",
    "Tally",
    "device",
    "evaluate",
    "generate",
    "load_hub_weights",
    "load_weights",
    "prompts_of_cases",
    "prompts_of_probes",
    "prompts_of_rows",
    "sample",
    "server_generator",
]
