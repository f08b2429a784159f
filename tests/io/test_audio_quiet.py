"""The MP3 decoder's complaints become a warning that names the file, and other threads keep their stderr."""

import ctypes
import platform
import threading

import numpy as np
import pytest
import soundfile

import kaldifeat_cy as kf
from kaldifeat_cy._core.quiet import Quiet
from support import voice
from support.audio_files import written_by

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="this C library's stderr is not tested")


def test_frames_with_damaged_contents_give_a_warning_and_print_nothing(tmp_path, capfd):
    soundfile.write(path := tmp_path / "a.mp3", voice(3), 16000)
    data, length = np.fromfile(path, np.uint8), len(kf.read_audio(path)[0])
    headers = np.flatnonzero((data[:-1] == data[0]) & (data[1:] == data[1]))
    for start in headers[10:-10:3]:
        data[start + 6 : start + 13] = 0xFE  # the side information
    data.tofile(path)
    with pytest.warns(UserWarning, match=r"a\.mp3.*frames are damaged"):
        assert len(kf.read_audio(path)[0]) == length
    assert capfd.readouterr().err == ""


def test_a_damaged_file_in_free_format_prints_nothing_either(capfd):
    data = bytearray(written_by("lame --quiet --freeformat -b 70 a.wav out.mp3"))
    data[10000:10400] = bytes(400)
    with pytest.warns(UserWarning, match="frames are damaged"):
        assert len(kf.read_audio(bytes(data))[0]) > 40000
    assert capfd.readouterr().err == ""


def test_another_thread_still_prints_and_finds_the_descriptor(capfd):
    libc, quiet, descriptors = ctypes.CDLL(None), Quiet(), []
    stderr = ctypes.c_void_p.in_dll(libc, "stderr")
    original = stderr.value

    def say(text):
        descriptors.append(libc.fileno(stderr))
        libc.fputs(text, stderr)

    with quiet:
        (other := threading.Thread(target=say, args=[b"kept"])).start()
        other.join()
        say(b"dropped")
    assert (capfd.readouterr().err, descriptors, quiet.dropped, stderr.value) == ("kept", [2, 2], True, original)
