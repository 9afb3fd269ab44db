"""The ways in which a command fails. Studies match their labels with `outcome_patterns`."""


class Failure(Exception):
    """Printed as `harness: <label>: <message>`."""

    label: str
    status = 1


class BadInput(Failure):
    label = "error"
    status = 2


class HostFault(Failure):
    label = "host fault"


class CompileFailed(Failure):
    label = "compile failed"


class RunFailed(Failure):
    label = "run failed"


class WrongResult(Failure):
    label = "wrong result"


def describe(error: BaseException) -> str:
    """One line. Compilers quote the source first and give the cause last."""
    lines = str(error).strip().splitlines() or [""]
    telling = next((line for line in lines if "error:" in line), lines[-1])
    return f"{type(error).__name__}: {telling.strip()}"
