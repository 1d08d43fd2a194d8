"""The tables of ratios, in Markdown. A missed bar is shown, and fails nothing."""

from collections import defaultdict

from contestants import BASELINE, OURS
from measure import BY_NAME

FREE_BYTES = 100e6
MOST_GROWTH = 15


def _markdown(header, lines):
    if not lines:
        return []
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    rule = ["-" * width for width in widths]
    return [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in (header, rule, *lines)]


def _times(ratio):
    return "" if ratio is None else f"{ratio:.3g}×"


def _seconds(seconds):
    return "" if seconds is None else f"{seconds:.3g}"


def _best_seconds(results):
    """By row and then by contestant, of the trials at the plain size on all cores."""
    best = defaultdict(dict)
    for trial, result in results.items():
        if trial.threads is None and trial.growth == 1:
            best[trial.row][trial.contestant] = min(result["seconds"])
    return best


def _verdict(row, ratio):
    if ratio is None:
        return ""
    if row.goal is not None and ratio >= row.goal:
        return "goal"
    return "bar" if ratio >= row.bar else "BELOW BAR"


def speed_table(results):
    best = _best_seconds(results)
    lines = []
    for name, seconds in best.items():
        row, ours = BY_NAME[name], seconds.get(OURS)
        rivals = {peer: time for peer, time in seconds.items() if peer not in (OURS, BASELINE)}
        if row.versus is not None:
            other = best.get(row.versus, {})
            rivals = {row.versus: other[OURS]} if OURS in other else {}
        fastest = min(rivals, key=rivals.get, default=None)
        ratio = rivals[fastest] / ours if ours and fastest else None
        lines.append(
            [
                name,
                *(_seconds(seconds.get(one)) for one in (OURS, "sklearn", BASELINE)),
                f"{fastest} {_seconds(rivals[fastest])}" if fastest else "",
                *map(_times, (ratio, row.bar, row.goal)),
                _verdict(row, ratio),
            ]
        )
    header = ["Row", "Ours, s", "scikit-learn", "Textbook", "Fastest peer"]
    return _markdown([*header, "Ratio", "Bar", "Goal", "Reached"], lines)


def _against(ratio, bar, is_met):
    return f"{_times(ratio)} ({'bar' if is_met else 'MISSES'} {_times(bar)})"


def scaling_table(results):
    by_row = defaultdict(dict)
    for trial, result in results.items():
        if trial.threads is not None:
            by_row[trial.row][trial.threads, trial.growth > 1] = result
    lines = []
    for name, found in by_row.items():
        if len(found) < 3:
            continue  # One of them failed.
        row, plain = BY_NAME[name], found[2, False]
        memory = (
            max(0, plain["working_bytes"] - FREE_BYTES - row.cache_bytes) / plain["input_bytes"]
        )
        speed_up, growth = (
            min(found[key]["seconds"]) / min(plain["seconds"]) for key in ((1, False), (2, True))
        )
        lines.append(
            [
                name,
                _against(memory, row.memory_bar, memory <= row.memory_bar),
                _against(speed_up, row.thread_bar, speed_up >= row.thread_bar),
                _against(growth, MOST_GROWTH, growth <= MOST_GROWTH),
            ]
        )
    return _markdown(["Row", "Memory over input", "Second thread", "Ten times the rows"], lines)
