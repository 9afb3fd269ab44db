import leaky
import torch


def test_it_agrees_with_pytorch() -> None:
    # The longest gives every core several tiles, and ends in a part of one.
    for length in (1, 1000, 3_000_017):
        x = torch.randn(length)
        result = leaky.leaky_relu(x.npu(), 0.25).cpu()
        assert torch.equal(result, torch.nn.functional.leaky_relu(x, 0.25)), length
