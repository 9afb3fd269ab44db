"""What tuner's harness times."""

from typing import Any

import leaky
import torch
from tuner_extension import case_inputs

inputs = case_inputs


def run(*arguments: Any) -> Any:
    return leaky.leaky_relu(*arguments)


def reference(*arguments: Any) -> Any:
    return torch.nn.functional.leaky_relu(*arguments)
