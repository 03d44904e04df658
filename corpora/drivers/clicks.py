"""A driver for `pixelfuzz -g clicks.py`: each pair of bytes is a click in the active window.

It needs PyAutoGUI and xdotool.
"""

import os
import subprocess
from pathlib import Path

import pyautogui

MOST_CLICKS = 20


def active_window() -> dict[str, int]:
    """Return its X, Y, WIDTH and HEIGHT, or nothing if there is none."""
    command = ["xdotool", "getactivewindow", "getwindowgeometry", "--shell"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    pairs = (line.split("=") for line in answer.stdout.split())
    return {name: int(value) for name, value in pairs}


def main() -> None:
    pyautogui.FAILSAFE = False
    pyautogui.PAUSE = 0.05
    data = Path(os.environ["PIXELFUZZ_INPUT"]).read_bytes()[: 2 * MOST_CLICKS]
    for across, down in zip(data[::2], data[1::2], strict=False):
        window = active_window()
        if not window:
            return
        x = window["X"] + window["WIDTH"] * across // 256
        y = window["Y"] + window["HEIGHT"] * down // 256
        pyautogui.click(x, y)


if __name__ == "__main__":
    main()
