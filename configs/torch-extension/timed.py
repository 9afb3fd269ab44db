"""What tuner's harness times."""

from typing import Any

import leaky
from tuner_extension import case_inputs

inputs = case_inputs


def run(*arguments: Any) -> Any:
    return leaky.leaky_relu(*arguments)
