"""With this folder on $PYTHONPATH too, the host has $STAND_IN_GPUS GPUs and no torch_npu."""

import os
import sys

import stand_in_device
import torch

sys.modules["torch_npu"] = None
stand_in_device.attach("cuda", torch.cuda, int(os.environ.get("STAND_IN_GPUS", "0")))
