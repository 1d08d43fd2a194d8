"""Time one row quickly, for example: python benchmarks/run.py knn_32 brisklearn sklearn"""

import argparse
import ast

from contestants import OURS, PACKAGES
from measure import BY_NAME, Trial, measure


def setting(text):
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def describe(result):
    runs = " ".join(f"{seconds:.4g}" for seconds in result["seconds"])
    parts = [f"{result['row']} {result['contestant']}: {min(result['seconds']):.4g} s ({runs})"]
    parts += [f"{name} {value:.8g}" for name, value in result["quality"].items()]
    if "gflops" in result:
        parts.append(f"{result['gflops']:.0f} GFLOP/s (sgemm {result['sgemm_gflops']:.0f})")
    if "working_bytes" in result:
        working, given = result["working_bytes"] / 1e6, result["input_bytes"] / 1e6
        parts.append(f"working memory {working:.0f} MB (input {given:.0f} MB)")
    return ", ".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=BY_NAME, metavar="row", help=", ".join(BY_NAME))
    parser.add_argument("contestants", nargs="*", default=[OURS], help=", ".join(PACKAGES))
    parser.add_argument("--tiny", action="store_true", help="a fiftieth of the rows")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, help="by default, all the cores")
    parser.add_argument("--growth", type=int, default=1, help="so many times the rows")
    parser.add_argument("--memory", action="store_true", help="also measure peak memory")
    parser.add_argument("--set", type=setting, action="append", default=[], metavar="NAME=VALUE")
    options = vars(parser.parse_args())
    names, settings = options.pop("contestants"), dict(options.pop("set"))
    entered = (OURS, *BY_NAME[options["row"]].peers)
    if not set(names) <= set(entered):
        parser.error(f"the contestants on {options['row']} are {', '.join(entered)}")
    for name in names:
        print(describe(measure(Trial(contestant=name, settings=settings, **options))), flush=True)


if __name__ == "__main__":
    main()
