"""Everything that Soloist changes inside Ansible, Python or a library. `table.py` lists it all.

The other files here install the patches that both engines need. Those that only save time are installed by `fast/`.
"""
