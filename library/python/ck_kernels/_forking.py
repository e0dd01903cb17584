"""Keeps a fork from falling in the middle of an import that this package has put off.

The child would inherit that module's lock in the hands of a thread that it does not have.
"""

import _thread
import os

# Hold it around whatever may import. A fork waits for it.
importing = _thread.RLock()  # threading.RLock, without the import of that module
os.register_at_fork(
    before=importing.acquire, after_in_parent=importing.release, after_in_child=importing.release
)
