"""A pipeline's options and arrays as the one flat file that the C library loads: see docs/online-model-file.md."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._core import online as core
from .._core import pitch as pitch_core
from .._core.base import OptionTable
from .info import OnlinePipelineInfo

_VERSION = 1
_HEADER = struct.Struct("<8sQQQ")
_ENTRY = struct.Struct("<16s48s4I")
_TYPES = {"uint8": 1, "float32": 2, "float64": 3}


def _entry(section: str, name: str, value: Any) -> bytes:
    if isinstance(value, str):
        value = np.frombuffer(value.encode() + b"\0", np.uint8)
    array = value if isinstance(value, np.ndarray) else np.array(float(value))
    head = _ENTRY.pack(section.encode(), name.encode(), _TYPES[array.dtype.name], *(1, 1, 1, *array.shape)[-3:])
    return head + array.tobytes() + bytes(-array.nbytes % 8)


def _section(name: str, table: OptionTable, options: Mapping[str, Any], **arrays: Any) -> Iterator[bytes]:
    """Options at their defaults are left out, so that a library that lacks a newer one can still load the model."""
    for index, (option, default, *_) in enumerate(table.rows()):
        if index == 0 or options[option] != default:  # the first one marks the section as present
            yield _entry(name, option, options[option])
    yield from (_entry(name, *item) for item in arrays.items())


def export_model(info: OnlinePipelineInfo) -> bytes:
    """The bytes for `kfc_pipeline_model_load`."""
    features, pitch, cmvn, stats, ivectors = info._parts
    entries = [*_section(info.options.feature_type, features._table, features.options)]
    if pitch is not None:
        entries += _section("pitch", pitch_core.OPTIONS, pitch)
        entries += _section("process_pitch", pitch_core.PROCESS_OPTIONS, pitch)
    if cmvn is not None:
        entries += _section("cmvn", core.CMVN_OPTIONS, cmvn, global_cmvn_stats=stats)
    if ivectors is not None:
        entries += _section("ivector", core.IVECTOR_OPTIONS, ivectors.options, **ivectors._arrays._asdict())
    body = b"".join(entries)
    checksum = int(np.frombuffer(body, "<u8").sum())
    blob = _HEADER.pack(b"KFCMODEL", _VERSION, _HEADER.size + len(body), checksum) + body
    core.PipelineModel.load(blob)  # better to fail here than on the device that it is meant for
    return blob
