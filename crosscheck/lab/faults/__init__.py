"""Faults to practise on, one to a folder."""

from crosscheck.lab.faults import missing_parser
from crosscheck.lab.faults.fault import Fault

FAULTS: dict[str, Fault] = {"missing-parser": missing_parser.FAULT}
