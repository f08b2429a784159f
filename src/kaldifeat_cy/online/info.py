"""The options and models of an online pipeline, from Kaldi's or Vosk's files."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from .._core import online as core
from .._core import pitch as pitch_core
from ..errors import OptionError
from ..features import Fbank, Mfcc, Plp, SpectralComputer
from ..io.config import StrPath, read_config
from ..io.ivector import Doubles
from ..options import Configurable, Option, Options, OptionSet, native_options
from ..pitch import PROCESS_OPTIONS, TRACKER_OPTIONS
from .cmvn import CMVN_OPTIONS, as_cmvn_stats
from .ivectors import OnlineIvectorExtractor
from .paths import locate_all

_COMPUTERS: dict[str, type[SpectralComputer]] = {"mfcc": Mfcc, "plp": Plp, "fbank": Fbank}
_PITCH_OPTIONS = OptionSet("the pipeline's pitch", TRACKER_OPTIONS, PROCESS_OPTIONS)

_FILES = (
    Option("mfcc_config", "", "A file with the options of the MFCC"),
    Option("plp_config", "", "A file with the options of the PLP"),
    Option("fbank_config", "", "A file with the options of the filter bank"),
    Option("online_pitch_config", "", "A file with the options of the pitch tracker and its post-processing"),
    Option("cmvn_config", "", "A file with the options of an online CMVN on the network's input; it turns that on"),
    Option("global_cmvn_stats", "", "CMVN statistics of the training data, for cmvn_config"),
    Option("ivector_extraction_config", "", "The file that describes the i-vector model; it turns i-vectors on"),
)
FILE_OPTIONS = [option.name for option in _FILES]

_ENDPOINT_RULES = [f"endpoint.rule{number}." for number in range(1, 6)]
_DECODER_SWITCHES = "debug_computation determinize_lattice do_endpointing minimize online pad_input phone_determinize"
_DECODER_SWITCHES += " produce_time word_determinize"
_DECODER_VALUES = """
    acoustic_scale beam beam_delta chunk_length delta endpoint.silence_phones extra_left_context_initial
    frame_subsampling_factor frames_per_chunk hash_ratio ivector_silence_weighting.max_state_duration
    ivector_silence_weighting.silence_phones ivector_silence_weighting.silence_weight lattice_beam max_active max_mem
    max_nnet_batch_size memory_pool_links_block_size memory_pool_tokens_block_size min_active num_threads_startup
    output_period port_num prune_interval read_timeout samp_freq word_symbol_table
"""
_ENDPOINT_VALUES = ("min_trailing_silence", "max_relative_cost", "min_utterance_length")

# What else Kaldi's decoders keep in online.conf. These are accepted and have no effect, and so no help line.
DECODER_OPTIONS = OptionSet(
    "the decoder",
    *(Option(name, False, "") for name in _DECODER_SWITCHES.split()),
    *(Option(name, "", "") for name in _DECODER_VALUES.split()),
    *(Option(rule + "must_contain_nonsilence", False, "") for rule in _ENDPOINT_RULES),
    *(Option(rule + name, "", "") for rule in _ENDPOINT_RULES for name in _ENDPOINT_VALUES),
)


class Parts(NamedTuple):
    """All that a pipeline is made of, with no file left to read."""

    features: SpectralComputer
    pitch: Options | None
    cmvn: Options | None
    global_cmvn_stats: Doubles | None
    ivectors: OnlineIvectorExtractor | None


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, str) and not value)


def _read_options(source: Any, option_set: OptionSet) -> dict[str, Any]:
    """The keyword arguments in a config file or a mapping."""
    if not _is_set(source):
        return {}
    if not _is_path(source) and not isinstance(source, Mapping):
        raise OptionError(f"the options of {option_set.owner} are a file name or a dict, not {type(source).__name__}")
    return option_set.parse(read_config(source)) if _is_path(source) else dict(source)


def _load_ivectors(source: Any, allow_pipes: bool) -> OnlineIvectorExtractor:
    if isinstance(source, OnlineIvectorExtractor):
        return source
    if _is_path(source):
        return OnlineIvectorExtractor.from_config(source, allow_pipes=allow_pipes)
    return OnlineIvectorExtractor(allow_pipes=allow_pipes, **_read_options(source, OnlineIvectorExtractor.option_set))


def _warn_of_unused(given: Mapping[str, Any], feature_type: str, add_pitch: bool) -> None:
    unused = {f"{kind}_config": f"feature_type is {feature_type}" for kind in _COMPUTERS if kind != feature_type}
    if not add_pitch:
        unused["online_pitch_config"] = "add_pitch is false"
    if "cmvn_config" not in given:
        unused["global_cmvn_stats"] = "there is no cmvn_config"
    for name, reason in unused.items():
        if name in given:
            warnings.warn(f"{name} has no effect, since {reason}", stacklevel=3)


class OnlinePipelineInfo(Configurable):
    """The options and models of Kaldi's online pipeline: loaded once, and shared by any number of streams and threads.

    Keyword arguments are the options of `online.conf`. Each `*_config` may also be a dict of that file's options,
    `global_cmvn_stats` an array, and `ivector_extraction_config` an `OnlineIvectorExtractor`. Any option of the base
    features, such as `dither` or `allow_downsample`, may be given directly, and wins over their file.
    `allow_pipes` lets the name of a model file be a command.
    """

    option_set = OptionSet(
        "OnlinePipelineInfo",
        Option("feature_type", "mfcc", "The base features", choices=tuple(_COMPUTERS)),
        Option("add_pitch", False, "Append pitch to the base features; the i-vectors do not see it"),
        *_FILES,
    )

    def __init__(self, *, allow_pipes: bool = False, **options: Any) -> None:
        given = {name: value for name in FILE_OPTIONS if _is_set(value := options.pop(name, None))}
        feature_type = str(self.option_set.rows["feature_type"].check(options.get("feature_type", "mfcc")))
        computer = _COMPUTERS[feature_type]
        overrides = {name: options.pop(name) for name in computer.option_set.pick(options)}
        super().__init__(**options, **{name: value for name, value in given.items() if _is_path(value)})
        _warn_of_unused(given, feature_type, self.options.add_pitch)

        features = computer(**_read_options(given.get(f"{feature_type}_config"), computer.option_set) | overrides)
        pitch = cmvn = stats = ivectors = None
        if self.options.add_pitch:
            scale = {"waveform_scale": features.options.waveform_scale}
            pitch = _PITCH_OPTIONS.resolve(scale | _read_options(given.get("online_pitch_config"), _PITCH_OPTIONS))
        if "cmvn_config" in given:
            if "global_cmvn_stats" not in given:
                raise OptionError("cmvn_config (--cmvn-config) needs global_cmvn_stats (--global-cmvn-stats)")
            cmvn = CMVN_OPTIONS.resolve(_read_options(given["cmvn_config"], CMVN_OPTIONS))
            stats = as_cmvn_stats(given["global_cmvn_stats"], allow_pipes)
        if "ivector_extraction_config" in given:
            ivectors = _load_ivectors(given["ivector_extraction_config"], allow_pipes)
        self.__setstate__((self.options, Parts(features, pitch, cmvn, stats, ivectors)))

    @classmethod
    def from_config(cls, path: StrPath, **overrides: Any) -> Self:
        """Load an `online.conf`, a folder that has `conf/online.conf`, or the folder of a Vosk model.

        Relative names are tried from the working directory, as in Kaldi, and then beside the config file. The
        decoder's lines are ignored. Keyword arguments win over the file.
        """
        if os.path.isdir(path):
            folder, path = Path(path), Path(path, "conf", "online.conf")
            if (folder / "ivector").is_dir() or (folder / "am").is_dir() or not path.exists():
                return cls.from_vosk(folder, **overrides)
        given = OptionSet("online.conf", cls.option_set, DECODER_OPTIONS).parse(read_config(path))
        return cls(**locate_all(cls.option_set.pick(given), FILE_OPTIONS, path) | overrides)

    @classmethod
    def from_vosk(cls, folder: StrPath, **overrides: Any) -> Self:
        """Load the front end of a Vosk model, in the present layout or the older, flat one."""
        root = Path(folder)
        os.listdir(root)  # raises if there is no such folder

        def find(subfolder: str, name: str) -> Path | None:
            places = [root / subfolder / name, root / name]
            return next((place for place in places if place.exists()), None)

        kind = next((kind for kind in ("mfcc", "fbank") if find("conf", f"{kind}.conf")), None)
        if kind is None:
            raise FileNotFoundError(f"{root} is no online model: it has no conf/online.conf, mfcc.conf or fbank.conf")
        options: dict[str, Any] = {"feature_type": kind, "allow_downsample": True}
        options[f"{kind}_config"] = find("conf", f"{kind}.conf")
        if pitch := find("conf", "pitch.conf"):
            options |= {"add_pitch": True, "online_pitch_config": pitch}
        if stats := find("am", "global_cmvn.stats"):
            options |= {"cmvn_config": {}, "global_cmvn_stats": stats}
        if (ivector := root / "ivector").is_dir() and any(ivector.iterdir()):
            options["ivector_extraction_config"] = {
                "lda_matrix": ivector / "final.mat",
                "global_cmvn_stats": ivector / "global_cmvn.stats",
                "diag_ubm": ivector / "final.dubm",
                "ivector_extractor": ivector / "final.ie",
                "splice_config": ivector / "splice.conf",
                "cmvn_config": ivector / "online_cmvn.conf",
                "max_count": 100,
            }
        return cls(**options | overrides)

    def __setstate__(self, state: tuple[Options, Parts]) -> None:
        self._options, self._parts = state
        features, pitch, cmvn, stats, ivectors = self._parts
        self._native = core.PipelineModel.create(
            native_options(features._table, features.options),
            None if pitch is None else native_options(pitch_core.OPTIONS, pitch),
            None if pitch is None else native_options(pitch_core.PROCESS_OPTIONS, pitch),
            None if cmvn is None else native_options(core.CMVN_OPTIONS, cmvn),
            stats,
            None if ivectors is None else ivectors._native,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (type(self),), (self._options, self._parts)  # the files need not exist there

    @property
    def features(self) -> SpectralComputer:
        """The computer of the base features."""
        return self._parts.features

    @property
    def ivector_extractor(self) -> OnlineIvectorExtractor | None:
        return self._parts.ivectors

    @property
    def use_cmvn(self) -> bool:
        """Whether the network's input is normalised."""
        return self._parts.cmvn is not None

    @property
    def dim(self) -> int:
        """The number of values in a frame: the network's input, then the i-vector."""
        return self._native.dim(core.WHOLE_FRAME)

    @property
    def ivector_dim(self) -> int:
        """The number of values in an i-vector, or 0 without them."""
        return self._native.dim(core.IVECTOR_FEATURE)

    @property
    def sample_frequency(self) -> float:
        return float(self.features.options.sample_frequency)

    @property
    def frame_shift_in_seconds(self) -> float:
        return float(self.features.options.frame_shift) / 1000
