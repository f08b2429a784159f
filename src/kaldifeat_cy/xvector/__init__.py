"""X-vectors: speaker embeddings from Kaldi's networks, or from any other."""

from .batched import BatchedXvectorComputer
from .unbatched import XvectorComputer

__all__ = ["BatchedXvectorComputer", "XvectorComputer"]
