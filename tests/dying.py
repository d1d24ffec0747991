"""Work that a helper process can import, and that kills it."""

import os

from servers import wait_until


def only_in(process_id, sign, number):
    """Square a number in one process, once another has died trying."""
    if os.getpid() != process_id:
        sign.touch()
        os._exit(1)
    wait_until(sign.exists)
    return number * number
