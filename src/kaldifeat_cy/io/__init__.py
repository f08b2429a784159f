"""Files: audio, Kaldi objects, tables and configs. Nothing here depends on a computer."""
