"""A small image model with a transformer on top. It knows nothing of ck_kernels."""

import torch
from torch import nn
from torch.nn import functional


def rms_norm(x, weight):
    """As language models spell it."""
    wide = x.to(torch.float32)
    return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def rotated(x, cos, sin):
    half = x.shape[-1] // 2
    return x * cos + torch.cat((-x[..., half:], x[..., :half]), dim=-1) * sin


def gated(gate, x):
    return functional.silu(gate) * x


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem, self.norm = nn.Conv2d(3, 32, 4, stride=4), nn.LayerNorm(32)
        self.project, self.up, self.down = nn.Linear(32, 96), nn.Linear(32, 64), nn.Linear(64, 32)
        self.register_buffer("rates", torch.rand(1, 1, 32))

    def forward(self, image, causal=False):
        x = self.stem(image).relu().flatten(2).transpose(1, 2)
        places = torch.arange(x.shape[1], device=x.device)[None, :, None]
        x = x + (places.float() @ self.rates.float()).sin().to(x.dtype)  # in fp32 at any type
        q, k, v = self.project(self.norm(x))[:, None].chunk(3, -1)
        q = rotated(q, self.rates.cos(), self.rates.sin())
        x = functional.scaled_dot_product_attention(q, k, v, is_causal=causal)[:, 0]
        x = gated(x, x + 1)
        return self.down(self.up(rms_norm(x, self.norm.weight)).relu())


if __name__ == "__main__":
    print(Model()(torch.ones(2, 3, 16, 16)).shape)
