"""`kaldifeat-cy export-model MODEL OUT`: an online model as one file for the C library."""

import argparse
from pathlib import Path

from ..online.export import export_model
from ..online.info import OnlinePipelineInfo


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kaldifeat-cy export-model",
        description="Write the options and arrays of an online pipeline as one file, for kfc_pipeline_model_load.",
    )
    parser.add_argument("model", metavar="MODEL", help="an online.conf, or the folder of a Kaldi or Vosk online model")
    parser.add_argument("output", metavar="OUT", type=Path, help="the file to write")
    parser.add_argument("--force", action="store_true", help="replace OUT even if it is not an exported model")
    options = parser.parse_args(arguments)
    blob = export_model(OnlinePipelineInfo.from_config(options.model, allow_pipes=True))
    if options.output.is_file() and not options.force:
        with open(options.output, "rb") as file:
            if not blob.startswith(file.read(8)):
                raise FileExistsError(f"{options.output} exists and is not an exported model; --force replaces it")
    options.output.write_bytes(blob)
    return 0
