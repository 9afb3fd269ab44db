"""The name by which studies know `tuner.harness.pypto_program`."""

import importlib

if __name__ == "__main__":
    importlib.import_module("tuner_harness.pypto_program").main()
