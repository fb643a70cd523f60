"""Write txnmon handlers as functions, and submit transactions. docs/python.md is the manual."""

from ._error import Error
from ._handler import serve
from ._records import MasterRecord
from ._transaction import Ended, Failed, Retry, Transaction

# A handler that is not dedicated starts for each transaction, so it loads none of these.
_LAZY = {"Result": "_client", "call": "_client", "submit": "_client"}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._client import Result, call, submit
else:

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'txnmon' has no attribute {name!r}")
        from importlib import import_module

        module = import_module(f".{_LAZY[name]}", __name__)
        return module if name == _LAZY[name] else getattr(module, name)

    def __dir__():
        return sorted({*globals(), *_LAZY})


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
