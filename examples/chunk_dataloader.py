"""Feed a PyTorch DataLoader with batches of equal-sized training chunks.

Usage: python chunk_dataloader.py AUDIO...
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

import kaldifeat_cy as kf

FACTOR = 3

Item = tuple[int, kf.ChunkTimeInfo]  # an utterance's number, and one of its chunks


class Chunks(Dataset):
    """Gives the input frames, labels and weights of an item. Workers only cut; they draw nothing."""

    def __init__(self, splitter: kf.UtteranceSplitter, features: list[np.ndarray], labels: list[np.ndarray]) -> None:
        self.splitter, self.features, self.labels = splitter, features, labels

    def __getitem__(self, item: Item) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        number, chunk = item
        [inputs] = self.splitter.cut_features(self.features[number], [chunk])
        first, weights = chunk.first_frame // FACTOR, chunk.output_weights
        return inputs, self.labels[number][first : first + len(weights)], weights


class EqualSizeBatches:
    """A batch sampler. It runs in the main process, and splits every utterance anew for each epoch."""

    def __init__(self, splitter: kf.UtteranceSplitter, lengths: list[int], batch_size: int) -> None:
        self.splitter, self.lengths, self.batch_size = splitter, lengths, batch_size
        self.random = random.Random(splitter.seed)

    def __iter__(self) -> Iterator[list[Item]]:
        by_shape = defaultdict(list)
        for number, length in enumerate(self.lengths):
            for chunk in self.splitter.get_chunks_for_utterance(length):
                by_shape[chunk.left_context, chunk.num_frames, chunk.right_context].append((number, chunk))
        batches = []
        for items in by_shape.values():
            self.random.shuffle(items)
            batches += [items[first : first + self.batch_size] for first in range(0, len(items), self.batch_size)]
        self.random.shuffle(batches)
        yield from batches


def main(paths: list[str]) -> None:
    fbank = kf.Fbank(num_mel_bins=40)
    features = [kf.apply_cmvn(fbank(*kf.read_audio(path)), norm_vars=True) for path in paths]
    # Toy labels, one for every third frame: whether it is louder than average. Real ones come from alignments.
    labels = [(matrix[::FACTOR].mean(axis=1) > 0).astype(np.int64) for matrix in features]

    splitter = kf.UtteranceSplitter("150,110,100", frame_subsampling_factor=FACTOR, left_context=6, right_context=6)
    batches = EqualSizeBatches(splitter, [len(matrix) for matrix in features], batch_size=16)
    loader = DataLoader(Chunks(splitter, features, labels), batch_sampler=batches, num_workers=2)

    model = torch.nn.Conv1d(fbank.dim, 2, kernel_size=6 + 1 + 6, stride=FACTOR)
    optimizer = torch.optim.Adam(model.parameters())
    for epoch in range(3):
        for inputs, targets, weights in loader:  # (batch, 6 + size + 6, 40), and twice (batch, size / 3)
            losses = torch.nn.functional.cross_entropy(model(inputs.mT), targets, reduction="none")
            loss = (losses * weights).sum() / weights.sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(f"epoch {epoch}: inputs {tuple(inputs.shape)}, loss {loss.item():.3f}")
    print(splitter.stats)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
