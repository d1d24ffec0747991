"""The `nbstore` command."""

import gc


def main() -> None:
    # Imports make many objects and no garbage; collecting during them only slows the start.
    gc.set_threshold(200_000, 20, 20)
    from nbstore.cli.app import run

    try:
        run()
    finally:
        gc.freeze()  # likewise on the way out


if __name__ == "__main__":
    main()
