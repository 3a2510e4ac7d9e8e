import atexit
import gc

from tesela.interrupts import stopping_promptly


def main() -> None:
    # Imports make many lasting objects, and searching those for cycles slows a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with stopping_promptly():
        from tesela import cli  # even this takes long enough to be interrupted

        cli.main()


if __name__ == "__main__":
    main()
