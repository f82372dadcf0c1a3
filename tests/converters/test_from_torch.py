"""Live PyTorch modules, against PyTorch itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt

torch = pytest.importorskip("torch", reason="these tests need PyTorch")
prune = pytest.importorskip("torch.nn.utils.prune")
nn, utils = torch.nn, torch.nn.utils
X = torch.randn(5, 2, 3, generator=torch.Generator().manual_seed(0))
IDS = torch.tensor([[0, 1], [2, 0], [4, 4]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def output_of(module, x):
    """A recurrent module hands on its outputs, and not its state."""
    if isinstance(module, nn.Sequential):
        for part in module:
            x = output_of(part, x)
        return x
    return module(x)[0] if isinstance(module, nn.RNNBase) else module(x)


def assert_same(module, x=X):
    ours = rt.from_torch(module)  # first, since calling a module may bring its weights up to date
    expected = output_of(module.eval(), x).detach()
    assert ours(x.numpy()).shape == expected.shape
    np.testing.assert_allclose(ours(x.numpy()), expected, atol=1e-5)
    return ours


MAKERS = [
    lambda size, first: nn.LSTM(size, 2, 2, dropout=0.5, bidirectional=True, batch_first=first),
    lambda size, first: nn.GRU(size, 4, bias=False, batch_first=first),
    lambda size, first: nn.RNN(size, 4, nonlinearity="relu", batch_first=first),
    lambda size, first: nn.Linear(size, 4),
    lambda size, first: nn.Sequential(nn.Linear(size, 4, bias=False), nn.Identity()),
]
BETWEEN = [nn.ReLU(), nn.Tanh(), nn.Sigmoid(), nn.Dropout(0.3), nn.Softmax(-1), nn.LogSoftmax(1)]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(MAKERS), st.sampled_from(BETWEEN)), min_size=1, max_size=3),
    st.booleans(),
    st.sampled_from([nn.Identity(), nn.Flatten(), nn.Flatten(0)]),
)
def test_a_whole_sequential_gives_pytorchs_outputs(parts, batch_first, last):
    layers = [nn.Embedding(5, 4)]
    for make, between in parts:
        layers += [make(4, batch_first), between]
    assert_same(nn.Sequential(*layers, last), IDS)


def test_options_and_cells_come_from_the_module():
    module = nn.RNN(3, 2, 2, nonlinearity="relu", batch_first=True, dropout=0.3)
    ours = rt.from_torch(nn.ModuleDict({"rnn": module, "other": nn.Conv1d(1, 1, 1)}), "rnn")
    assert (
        repr(ours) == "RNN(3, 2, num_layers=2, dropout=0.3, batch_first=True, nonlinearity='relu')"
    )
    for cell in (nn.RNNCell(3, 4, nonlinearity="relu"), nn.GRUCell(3, 4, bias=False)):
        state = torch.randn(2, 4)
        found = rt.from_torch(cell)(X[0].numpy(), state.numpy()).output
        np.testing.assert_allclose(found, cell(X[0], state).detach(), atol=1e-6)


@pytest.mark.parametrize("norm_type", [1.0, 2.0])
def test_an_embeddings_longest_norm_is_applied_without_changing_the_module(norm_type):
    module = nn.Embedding(5, 8, max_norm=1.0, norm_type=norm_type)
    before = module.weight.clone()
    rt.from_torch(module)
    assert torch.equal(module.weight, before)
    assert_same(module, IDS)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_padding_row_keeps_its_value_and_has_no_gradient(dtype):
    module = nn.Embedding.from_pretrained(torch.randn(5, 3, dtype=dtype), False, padding_idx=-1)
    ours = assert_same(module, IDS)
    module(IDS).square().sum().backward()
    gradient = rt.grad(lambda layer: rt.xp.sum(layer(IDS.numpy()) ** 2))(ours)
    np.testing.assert_allclose(gradient.weight, module.weight.grad, atol=1e-6)
    assert torch.equal(rt.to_torch(ours)["weight"], module.weight)


def test_frozen_modules_stay_frozen():
    model = nn.Sequential(nn.Embedding.from_pretrained(torch.randn(5, 3)), nn.LSTM(3, 4))
    model[1].bias_hh_l0.requires_grad_(False)
    assert rt.tree.size(assert_same(model, IDS)) == (3 + 4 + 1) * 16


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["weight", "weight_hh_l0"])
@pytest.mark.parametrize(
    "reparametrise",
    [
        utils.weight_norm,
        utils.spectral_norm,
        utils.parametrizations.weight_norm,
        utils.parametrizations.spectral_norm,
        utils.parametrizations.orthogonal,
        lambda module, name: prune.l1_unstructured(module, name, 0.5),
    ],
)
def test_a_reparametrised_weight_has_its_current_value(reparametrise, name):
    module = reparametrise(nn.Linear(3, 4) if name == "weight" else nn.GRU(3, 4), name)
    output_of(module, X).sum().backward()
    torch.optim.SGD(module.parameters(), 0.1).step()
    before = {name: x.clone() for name, x in module.state_dict().items()}
    rt.from_torch(module)
    assert module.training and all(torch.equal(module.state_dict()[n], before[n]) for n in before)
    assert_same(module)
    with pytest.raises(ValueError, match=r"reparametrised|connected"):
        rt.from_torch(module.state_dict())
    with pytest.raises(ValueError, match="reparametrised"):
        rt.from_torch(nn.Sequential(module).state_dict(), "0")


def test_a_subclass_that_only_initializes_differently_is_converted():
    class Small(nn.Linear):
        def __init__(self):
            super().__init__(3, 4)

        def reset_parameters(self):
            nn.init.normal_(self.weight, std=0.1), nn.init.ones_(self.bias)

    assert_same(Small())


class Louder(nn.Linear):
    def forward(self, x):
        return 10 * super().forward(x)


class Skipping(nn.Sequential):
    def __iter__(self):
        return iter(list(self._modules.values())[1:])


def changed(module, change):
    change(module)
    return module


def tied():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    model[1].weight = model[0].weight
    return model


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Sequential(nn.Linear(3, 3), nn.GELU()), "GELU '1'"),
        (nn.ModuleDict({"lstm": nn.LSTM(3, 4), "head": nn.Linear(4, 2)}), r"\['lstm', 'head'\]"),
        (nn.Sequential(nn.Sequential(Louder(2, 2))), r"Louder '0\.0' has its own forward"),
        (Skipping(nn.ReLU()), "its own __iter__"),
        (changed(nn.Linear(2, 2), lambda m: setattr(m, "forward", abs)), "its own forward"),
        (changed(nn.GRU(2, 2), lambda m: m.register_forward_hook(max)), "forward hook max"),
        (changed(nn.Sequential(), lambda m: m.register_forward_pre_hook(min)), "forward hook min"),
        (changed(nn.Linear(2, 2), lambda m: m.bias.requires_grad_(False)), r"frozen, \['bias'\]"),
        (tied(), r"tied weights, 0\.weight and 1\.weight"),
        (nn.Sequential(*[nn.Linear(2, 2)] * 2), "tied weights"),
        (nn.LSTM(3, 4, proj_size=2), "proj_size"),
        (nn.Embedding(3, 4, scale_grad_by_freq=True), "scale_grad_by_freq"),
        (nn.Flatten(0, 1), "end_dim=1"),
        (nn.Softmax(), "dim=None"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_what_cannot_be_represented_is_refused_by_name(module, message):
    with pytest.raises(ValueError, match=message):
        rt.from_torch(module)


def test_a_hook_on_every_module_is_refused_too():
    with (
        nn.modules.module.register_module_forward_hook(max),
        pytest.raises(ValueError, match="max"),
    ):
        rt.from_torch(nn.Linear(2, 2))


def test_no_two_fields_share_memory():
    model = nn.Sequential(nn.Embedding(5, 3, 0), nn.GRU(3, 4, 2), nn.LSTM(4, 2, bidirectional=True))
    arrays = rt.tree.leaves(rt.from_torch(model)) + [p.detach().numpy() for p in model.parameters()]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


@pytest.mark.parametrize("options", [{}, {"bias": False}, {"elementwise_affine": False}])
def test_layer_norm(options):
    module = nn.LayerNorm(3, eps=0.1, **options)
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    assert rt.tree.size(assert_same(module)) == sum(p.numel() for p in module.parameters())
