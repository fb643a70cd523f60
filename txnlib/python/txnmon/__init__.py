"""Write txnmon handlers as functions, and submit transactions. docs/python.md is the manual."""

from ._client import Result, call, submit
from ._error import Error
from ._handler import Ended, Failed, Retry, Transaction, serve
from ._records import MasterRecord

__version__ = "1.0.0"
__all__ = [
    "Ended",
    "Error",
    "Failed",
    "MasterRecord",
    "Result",
    "Retry",
    "Transaction",
    "call",
    "serve",
    "submit",
]
