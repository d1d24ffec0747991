"""The `nbstore` command."""

import gc
import os


def main() -> None:
    # Imports make many objects and no garbage; collecting during them only slows the start.
    gc.set_threshold(200_000, 20, 20)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on a core
    from nbstore.cli.app import run

    try:
        run()
    finally:
        gc.freeze()  # likewise on the way out


if __name__ == "__main__":
    main()
