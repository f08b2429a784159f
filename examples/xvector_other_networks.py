"""Kaldi's chunking and batching around other networks: a torch module, and the same one in ONNX Runtime.

Needs torch, onnx and onnxruntime. The weights are random; load your own in their place.
"""

import io
from pathlib import Path

import numpy as np
import onnxruntime
import torch

import kaldifeat_cy as kf


class Tdnn(torch.nn.Module):
    """From (batch, frames, 30) to (batch, 64). The convolutions use up 4 frames at each end."""

    def __init__(self) -> None:
        super().__init__()
        self.frames = torch.nn.Sequential(
            torch.nn.Conv1d(30, 128, 5), torch.nn.ReLU(), torch.nn.Conv1d(128, 128, 3, dilation=2), torch.nn.ReLU()
        )
        self.embedding = torch.nn.Linear(256, 64)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        hidden = self.frames(batch.transpose(1, 2))
        return self.embedding(torch.cat([hidden.mean(2), hidden.std(2)], 1))


samples, rate = kf.read_audio(Path(__file__).with_name("speech.wav"))
features = kf.Mfcc(num_mel_bins=30, num_ceps=30)(samples, sample_rate=rate)
utterances = {"whole": features, "start": features[:100]}

module = Tdnn().eval()
with_torch = dict(kf.BatchedXvectorComputer(module, context=(4, 4)).compute(utterances))

exported = io.BytesIO()
batch_axis = {"features": {0: "batch"}}
torch.onnx.export(
    module, torch.zeros(2, 150, 30), exported, input_names=["features"], dynamic_axes=batch_axis, dynamo=False
)
session = onnxruntime.InferenceSession(exported.getvalue())
with_onnx = kf.BatchedXvectorComputer(lambda batch: session.run(None, {"features": batch})[0], context=(4, 4))

for key, xvector in with_onnx.compute(utterances):
    print(key, xvector.shape, f"differs from torch by {np.abs(xvector - with_torch[key]).max():.1e}")
