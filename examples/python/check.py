"""Trades tensors between PyTorch and the module in this folder. It needs a GPU.

    cargo build && cp target/debug/libsquares.so squares.so && python3 check.py
"""

import ctypes

import squares
import torch

# About 50 ms, so that work which is out of order gets far ahead.
SLOW = 100_000_000


def check_order(squarer: squares.Squarer) -> None:
    """Each side is slow in turn, on a stream that is not the default."""
    expected = torch.arange(12.0).reshape(3, 4) ** 2
    for torch_cycles, our_cycles in [(0, 0), (SLOW, 0), (0, SLOW)]:
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.zeros(3, 4, device="cuda")
            torch.cuda._sleep(torch_cycles)
            x += torch.arange(12.0, device="cuda").reshape(3, 4)
            result = squarer.square(x, our_cycles)
            # PyTorch would give this the memory of `x`, if we had given that back too early.
            del x
            torch.full((3, 4), -1.0, device="cuda")
            y = torch.from_dlpack(result)
            del result
            assert torch.equal(y.cpu(), expected), y


def check_refusals(squarer: squares.Squarer) -> None:
    x = torch.ones(3, 4, device="cuda")
    for tensor, words in [(x.cpu(), "host's memory"), (x.half(), "float16"), (x.T, "strides [1, 4]")]:
        try:
            squarer.square(tensor)
        except ValueError as error:
            assert words in str(error), error
        else:
            raise AssertionError(f"no error about {words}")


def check_context(squarer: squares.Squarer) -> None:
    """A context that the host has made current stays so."""
    driver, own, found = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    result = squarer.square(torch.full((5,), 3.0, device="cuda"))
    assert driver.cuCtxCreate_v2(ctypes.byref(own), 0, 0) == 0
    again = squares.Squarer(0).square(result)
    del result
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(found)) == 0 and found.value == own.value
    assert driver.cuCtxDestroy_v2(own) == 0
    assert torch.from_dlpack(again).tolist() == [81.0] * 5


for check in [check_order, check_refusals, check_context]:
    check(squares.Squarer(0))
    print(f"{check.__name__} passed with PyTorch {torch.__version__}")
