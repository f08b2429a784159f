"""Kaldi's tables (ark and scp) and single-object files: the names that other modules and users need."""

from .kinds import read_object, write_object
from .table_lookup import RandomAccessTable
from .table_reader import read_table
from .table_writer import TableWriter

__all__ = ["RandomAccessTable", "TableWriter", "read_object", "read_table", "write_object"]
