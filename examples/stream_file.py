"""Stream an audio file through Kaldi's online pipeline in 100 ms pieces, as a live recogniser would.

    python examples/stream_file.py [AUDIO [MODEL]]

MODEL is an online.conf, or the folder of a Kaldi or Vosk online model. Without one: MFCC and pitch, no i-vectors.
"""

import argparse
from pathlib import Path

import soundfile

import kaldifeat_cy as kf

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("audio", nargs="?", default=Path(__file__).with_name("speech.wav"))
parser.add_argument("model", nargs="?")
arguments = parser.parse_args()

if arguments.model:
    info = kf.OnlinePipelineInfo.from_config(arguments.model, allow_downsample=True)
else:
    pitch = {"normalization_right_context": 10}
    info = kf.OnlinePipelineInfo(add_pitch=True, online_pitch_config=pitch, allow_downsample=True)

pipeline = kf.OnlineFeaturePipeline(info)
with soundfile.SoundFile(arguments.audio) as audio:
    for piece in audio.blocks(audio.samplerate // 10, dtype="float32", always_2d=True):
        pipeline.accept_waveform(piece[:, 0], audio.samplerate)
        frames = pipeline.read()  # a decoder would take these now; the pipeline forgets them
        print(f"{audio.tell() / audio.samplerate:6.2f} s: {len(frames):2} new frames")

pipeline.input_finished()
print(f"     end: {len(pipeline.read()):2} new frames")
print(f"{pipeline.num_frames_ready} frames of {pipeline.dim} values, {info.ivector_dim} of them the i-vector")
