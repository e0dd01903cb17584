"""Small models, and how near two of their results must be. Import it within a test."""

import torch
from torch import nn
from torch.nn import functional


def assert_near(found, expected):
    """Relative to the largest value, since sums cancel."""
    if isinstance(expected, torch.Tensor):
        found, expected = [found], [expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        bound = {8: 1e-10, 4: 1e-4, 2: 0.06}[theirs.element_size()]
        assert (ours - theirs).abs().max() <= bound * max(theirs.abs().max(), 0.1)


def with_gradients(model, x):
    y = model(x)
    weights = torch.linspace(-1, 1, y.numel(), device=y.device).view(y.shape)
    return [y, *torch.autograd.grad((y * weights).sum(), list(model.parameters()))]


class Mixer(nn.Module):
    """A convolution and a transformer's block, as in a vision transformer."""

    def __init__(self, activation=functional.gelu):
        super().__init__()
        self.stem, self.activation = nn.Conv2d(3, 32, 3, 2, 1), activation
        self.norm = nn.BatchNorm2d(32)
        self.qkv, self.out = nn.Linear(32, 96, bias=False), nn.Linear(32, 32, bias=False)
        self.up, self.down = nn.Linear(32, 64), nn.Linear(64, 32)
        self.first, self.second, self.dropout = nn.LayerNorm(32), nn.RMSNorm(32), nn.Dropout()

    def forward(self, image):
        x = functional.max_pool2d(self.norm(self.stem(image).relu_()).relu(), 2, 1)
        x = x.view(len(x), 32, -1).transpose(1, 2).contiguous()
        q, k, v = self.qkv(self.first(x)).unflatten(-1, (3, 2, 16)).permute(2, 0, 3, 1, 4)
        seen = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(seen.transpose(1, 2).reshape(x.shape))
        x = x + self.dropout(self.down(self.activation(self.up(self.second(x)))))
        return x.softmax(-1)


MIXER_OPS = {
    "aten.conv2d": 1,
    "aten.batch_norm": 1,
    "aten.max_pool2d": 1,
    "aten.linear": 4,
    "aten.layer_norm": 1,
    "aten.rms_norm": 1,
    "aten.scaled_dot_product_attention": 1,
    "aten.softmax": 1,
}
