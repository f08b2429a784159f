"""Fuzz one target of parsers.py: run_parser.py TARGET [libFuzzer's arguments]. Without one, list the targets."""

import contextlib
import sys
import tempfile
import warnings

import atheris

with atheris.instrument_imports(include=["kaldifeat_cy"]):
    import parsers


def refuse_commands(event, arguments):
    assert event not in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"), f"{event}{arguments}"


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*parsers.TARGETS)
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        parsers.prepare()
        sys.addaudithook(refuse_commands)
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)  # NumPy's, which tell a user nothing
        warnings.filterwarnings("ignore", ".* in cast")  # but a double that float32 cannot hold deserves one
        atheris.Setup([sys.argv[0], *sys.argv[2:]], parsers.TARGETS[sys.argv[1]])
        atheris.Fuzz()
