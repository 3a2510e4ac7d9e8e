from tesela.interrupts import stopping_promptly


def main() -> None:
    with stopping_promptly():
        from tesela import cli  # even this takes long enough to be interrupted

        cli.main()


if __name__ == "__main__":
    main()
