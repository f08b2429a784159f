"""Say how alike the speakers of two recordings are, as the cosine of their x-vectors.

python compare_speakers.py MODEL_DIR first.wav second.wav
"""

import argparse

import numpy as np

import kaldifeat_cy as kf

parser = argparse.ArgumentParser(description="The cosine of the x-vectors of two recordings: 1 for the same one.")
parser.add_argument("model", help="the directory of a Kaldi x-vector model or a Vosk speaker model")
parser.add_argument("recordings", nargs=2, help="an audio file")
arguments = parser.parse_args()

try:
    first, second = map(kf.SpeakerModel(arguments.model), arguments.recordings)
except (OSError, ValueError) as error:
    parser.exit(1, f"{error}\n")
print(f"{first @ second / (np.linalg.norm(first) * np.linalg.norm(second)):.4f}")
