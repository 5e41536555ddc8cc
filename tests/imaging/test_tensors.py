import torch

from hdrbench.imaging.tensors import exact_arithmetic, pick_device


def switches():
    cudnn = torch.backends.cudnn
    return (
        torch.get_float32_matmul_precision(),
        cudnn.allow_tf32,
        torch.are_deterministic_algorithms_enabled(),
    )


def test_a_gpu_is_exact_and_repeatable_only_within_the_block(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    torch.set_float32_matmul_precision("high")
    try:
        pick_device("auto")
        with exact_arithmetic("cuda:0"):
            assert switches() == ("highest", False, True)
        assert switches() == ("high", True, False)
    finally:
        torch.set_float32_matmul_precision("highest")
