import lastbit
import pytest
import torch


@pytest.mark.parametrize(
    ("kernel", "shape", "operands"),
    [(torch.sum, 1001, [(1001,)]), (torch.matmul, (33, 47, 301), [(33, 301), (301, 47)])],
)
def test_torchs_kernels_are_revealed_and_replayed(kernel, shape, operands):
    torch.manual_seed(0)
    recipe = lastbit.reveal(kernel, shape)
    tensors = [torch.randn(operand) for operand in operands]
    replayed = lastbit.replay(recipe, *tensors)
    assert isinstance(replayed, torch.Tensor) and torch.equal(replayed, kernel(*tensors))
    assert lastbit.replay(recipe, against=kernel).verdict == "pass"


@pytest.mark.parametrize("shape", [(3, 5, 40), (8, 8, 8)])
def test_linear_gets_its_weight_n_by_k(shape):
    linear = torch.nn.functional.linear
    assert lastbit.audit(linear, shape, layout="nt") and lastbit.audit(torch.matmul, shape, layout="nt")
    m, n, k = shape
    x, weight = torch.randn(m, k), torch.randn(n, k)
    assert torch.equal(lastbit.replay(lastbit.reveal(linear, shape, layout="nt"), x, weight.T), linear(x, weight))


def test_state_dicts_are_compared_tensor_by_tensor(tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).bfloat16()
    torch.save(model.state_dict(), tmp_path / "before.pt")
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    assert lastbit.diff(model.state_dict(), before) and lastbit.diff(before, tmp_path / "before.pt", exact=True)
    model[0].bias.data[1] += 1
    assert [result.name for result in lastbit.diff(model.state_dict(), before) if not result] == ["0.bias"]
