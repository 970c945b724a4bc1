"""Tells this process's sweep, if it has one, that work is waiting. Any other sweep finds it within half a second."""

import threading

rung = threading.Event()


def ring() -> None:
    rung.set()
