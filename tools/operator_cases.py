"""Writes cases in ONNX's test layout for what its own suite leaves out. ONNX Runtime supplies the answers."""

import argparse
from pathlib import Path

from operators import attention, classical, fused, quantised, standard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write a folder for each case")
    folder = parser.parse_args().folder
    cases = [case for group in (attention, classical, fused, quantised, standard) for case in group.cases()]
    for case in cases:
        case.write(folder)
    print(f"wrote {len(cases)} cases to {folder}")


if __name__ == "__main__":
    main()
