"""Ansible hands each module its libraries as source in a zip file, and Python compiles all of them anew, twice.

This keeps what Python compiled, by content, and lets the garbage collector rest. It touches nothing of Ansible's.
"""

import _imp
import atexit
import gc
import hashlib
import marshal
import os
import zipimport

compile_source = zipimport._compile_source


def remembered(path, source):
    entry = os.path.join(os.path.dirname(__file__), hashlib.sha256(source).hexdigest())
    if os.path.exists(entry):
        with open(entry, "rb") as file:
            code = marshal.loads(file.read())
        _imp._fix_co_filename(code, path)
        return code
    code = compile_source(path, source)
    with open(f"{entry}.{os.getpid()}", "wb") as file:
        marshal.dump(code, file)
    os.rename(file.name, entry)
    return code


zipimport._compile_source = remembered
gc.set_threshold(200_000)
atexit.register(gc.freeze)
