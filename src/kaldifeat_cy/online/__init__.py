"""Kaldi's online front end: CMVN, i-vectors, and the pipeline that joins them with features and pitch."""
