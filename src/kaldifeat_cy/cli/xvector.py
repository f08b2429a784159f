"""The tools that compute x-vectors."""

import importlib.util
from collections.abc import Iterator
from typing import Any

from ..options import Option, OptionSet
from ..xvector.base import XvectorComputerBase
from ..xvector.batched import BATCHED_OPTIONS, BatchedXvectorComputer
from ..xvector.unbatched import UNBATCHED_OPTIONS, XvectorComputer
from .runner import Run, tool

_USAGE = "<raw-nnet-in> <features-rspecifier> <vector-wspecifier>"
_USE_GPU = Option(
    "use_gpu",
    "no",
    "Use a GPU, through torch; optional takes one if there is one",
    choices=("yes", "no", "optional", "wait"),
)


def _ignored(default: bool | int | float | str, names: str, prefix: str = "") -> OptionSet:
    """Kaldi's options that cannot change the result here. With no help line, they are not listed."""
    return OptionSet("ignored", *(Option(prefix + name, default, "") for name in names.split()))


def _tuning(prefix: str) -> OptionSet:
    """The options of Kaldi's optimiser, compiler and GPU memory."""
    switches = (
        "allocate_from_other allow_left_merge allow_right_merge backprop_in_place consolidate_model_update "
        "convert_addition extend_matrices initialize_undefined move_sizing_commands optimize optimize_row_ops "
        "propagate_in_place remove_assignments snip_row_ops split_row_ops"
    )
    return OptionSet(
        "ignored",
        _ignored(True, switches, prefix),
        _ignored(0, "max_deriv_time max_deriv_time_relative memory_compression_level min_deriv_time", prefix),
        _ignored(True, "use_shortcut cuda_cache_memory cuda_use_tensor_cores cuda_use_tf32_compute"),
        _ignored(0, "cache_capacity"),
        _ignored(0.5, "cuda_memory_proportion"),
    )


_DECODING = OptionSet(
    "ignored",
    _ignored(False, "computation.debug debug_computation"),
    _ignored(0, "extra_left_context extra_left_context_initial extra_right_context extra_right_context_final"),
    _ignored(0, "frame_subsampling_factor frames_per_chunk"),
    _ignored(1.0, "acoustic_scale"),
    _ignored("", "cached_compiler_in cached_compiler_out"),
)


def _has_gpu() -> bool:
    return importlib.util.find_spec("torch") is not None and bool(importlib.import_module("torch").cuda.is_available())


def _compute(run: Run, kind: type[XvectorComputerBase], model: str, source: str, target: str) -> None:
    options = kind.option_set.pick(run.given)
    if run.options.use_gpu in ("yes", "wait") or (run.options.use_gpu == "optional" and _has_gpu()):
        options.setdefault("device", "cuda")
    computer = kind(model, allow_pipes=True, **options)
    entries, writer = run.read(source), run.writer(target, "vector")

    def utterances() -> Iterator[tuple[str, Any]]:
        for entry in entries:
            run.key = None  # results lag behind the input, so each message names its own key
            run.skipped += 1  # until its result is written
            yield entry

    for key, xvector in computer.compute(utterances()):
        writer[key] = xvector
        run.done += 1
        run.skipped -= 1


@tool(_USAGE, UNBATCHED_OPTIONS, _USE_GPU, _tuning("optimization."), _DECODING)
def nnet3_xvector_compute(run: Run, model: str, source: str, target: str) -> int:
    """Compute an x-vector for each utterance: from all of it, or as the mean over abutting chunks.

    The model may be "nnet3-copy --nnet-config=extract.config final.raw - |", which needs no nnet3-copy.
    The options of Kaldi's optimiser are accepted and have no effect.
    """
    _compute(run, XvectorComputer, model, source, target)
    return run.finish()


@tool(_USAGE, BATCHED_OPTIONS, _USE_GPU, _tuning(""), _ignored(False, "debug"))
def nnet3_xvector_compute_batched(run: Run, model: str, source: str, target: str) -> int:
    """Compute an x-vector for each utterance as the mean over chunks of one size, in batches across utterances.

    The model may be "nnet3-copy --nnet-config=extract.config final.raw - |", which needs no nnet3-copy.
    The options of Kaldi's optimiser are accepted and have no effect.
    """
    _compute(run, BatchedXvectorComputer, model, source, target)
    return run.finish()
