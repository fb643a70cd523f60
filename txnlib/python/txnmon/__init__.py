"""Write txnmon handlers as functions, and clients of a site. docs/python.md is the manual."""

from ._error import Error
from ._handler import serve
from ._records import MasterRecord
from ._transaction import Ended, Failed, Rejected, Retry, Transaction

# A handler that is not dedicated starts for each transaction, so it loads none of these.
_LAZY = {
    **dict.fromkeys(["Client", "Pending", "call", "connect", "submit"], "_client"),
    **dict.fromkeys(["Claim", "Report", "Result"], "_results"),
    "aio": "aio",
    "testing": "testing",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import aio
    from . import testing as testing
    from ._client import Client, Pending, call, connect, submit
    from ._results import Claim, Report, Result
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
    "Claim",
    "Client",
    "Ended",
    "Error",
    "Failed",
    "MasterRecord",
    "Pending",
    "Rejected",
    "Report",
    "Result",
    "Retry",
    "Transaction",
    "aio",
    "call",
    "connect",
    "serve",
    "submit",
]
