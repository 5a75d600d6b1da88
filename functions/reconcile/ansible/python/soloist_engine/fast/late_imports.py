"""Has the Kubernetes client import its libraries for OIDC, Google accounts and HTTP proxies only when it uses them.

They are two thirds of the client's import, and a run's own kubeconfig needs none of them.
"""

import contextlib
import importlib
import importlib.util
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ..patches.table import Patch

# By importing module, imported module and imported names: the library that must be installed for the import to work.
# The client only ever calls these names.
_STATEMENTS = {
    ("kubernetes.config.kube_config", "oauthlib.oauth2", ()): "oauthlib",
    ("kubernetes.config.kube_config", "requests_oauthlib", ("OAuth2Session",)): "requests_oauthlib",
    ("kubernetes.config.kube_config", "google.auth", ()): "google.auth",
    ("kubernetes.config.kube_config", "google.auth.transport.requests", ()): "google.auth",
    ("kubernetes.client.rest", "requests.utils", ("should_bypass_proxies",)): "requests",
    ("kubernetes.stream.ws_client", "requests.utils", ("should_bypass_proxies",)): "requests",
}


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Only the statements above get a stand-in, and it never enters `sys.modules`. Every other import is real."""
    original = __import__

    def import_later(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        library = _STATEMENTS.get(((globals or {}).get("__name__", ""), name, tuple(fromlist or ())))
        if level or not library or not importlib.util.find_spec(library):
            return original(name, globals, locals, fromlist, level)
        return _stand_in(name, fromlist)

    with Patch.LATE_IMPORTS.replaced(import_later):
        yield


def _stand_in(name: str, functions: tuple[str, ...] | None) -> ModuleType:
    """`from a.b import f` is handed `a.b`, and `import a.b` is handed `a`."""
    top = name.partition(".")[0]

    def find(attribute: str) -> Any:
        importlib.import_module(name)
        return getattr(importlib.import_module(top), attribute)

    def caller(function: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: getattr(importlib.import_module(name), function)(*args, **kwargs)

    module = ModuleType(name if functions else top)
    vars(module).update({function: caller(function) for function in functions} if functions else {"__getattr__": find})
    return module
