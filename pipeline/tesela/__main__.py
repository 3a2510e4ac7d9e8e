import atexit
import gc

from tesela.cli.interrupts import stopping_promptly


def main() -> None:
    # Imports make many lasting objects, and searching those for cycles slows a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    with stopping_promptly():
        from tesela.cli.main import (
            main as run_command,  # even this takes long enough to be interrupted
        )

        run_command()


if __name__ == "__main__":
    main()
