"""What each library's dump routine prints, modelled on NumPy arrays and apart from the core's formatters."""

import itertools
import math

import numpy as np


def _c_format(pattern, value):
    """Python drops the sign of a NaN, which C prints."""
    if isinstance(value, (int, np.integer, np.bool_)):
        return str(int(value))
    return "-nan" if math.isnan(value) and np.signbit(value) else pattern % value


def _shown(length, edge):
    """The indices shown, with None for the gap."""
    return [*range(edge), None, *range(length - edge, length)] if length > 2 * edge else list(range(length))


def marian(values, device, address, size, precision=8, edge=5):
    pattern = f"%.{precision if values.dtype.kind == 'f' else 0}f"
    wide = values.astype(np.float64).ravel()
    numbers = [value for value in wide if not math.isnan(value)] or [math.nan]
    with np.errstate(all="ignore"):
        norm = next((value for value in wide if math.isnan(value)), np.sqrt(np.cumsum(wide * wide)[-1]))
    low, high, norm = (_c_format(pattern, value) for value in (min(numbers), max(numbers), norm))
    shape = "x".join(map(str, values.shape))
    text = (
        f"shape={shape} size={values.size} type={values.dtype} device={device} ptr={address} bytes={size}\n"
    )
    text += f"min: {low} max: {high} l2-norm: {norm}\n"

    for row in itertools.product(*(_shown(length, edge) for length in values.shape[:-1])):
        if None in row:
            depth = row.index(None)
            text += "" if any(index != 0 for index in row[depth + 1 :]) else " " * (depth + 1) + "... \n"
            continue
        opening = 1 + len(list(itertools.takewhile(lambda index: index == 0, row[::-1])))
        closing = 1 + len(
            list(itertools.takewhile(lambda gap: gap == 1, np.subtract(values.shape[:-1], row)[::-1]))
        )
        words = (
            "..." if i is None else _c_format(pattern, values[row][i]).rjust(precision + 4)
            for i in _shown(values.shape[-1], edge)
        )
        text += f"{('[' * opening).rjust(values.ndim)} {' '.join(words)} {']' * closing}\n"
    return text + "\n"


def executorch(values, edge=3):
    def word(value):
        if isinstance(value, np.bool_):
            return str(value)
        text = _c_format("%g", value)
        is_whole = (
            values.dtype.kind == "f" and math.isfinite(value) and (value == 0 or text == str(int(value)))
        )
        return text + "." * bool(is_whole)

    def listed(words, edge):
        if min(len(words), 2 * edge) <= 10:
            return "[" + ", ".join("..." if i is None else words[i] for i in _shown(len(words), edge)) + "]"
        head, tail = (words[:edge], words[-edge:]) if len(words) > 2 * edge else (words, [])
        lines = [head[at : at + 10] for at in range(0, len(head), 10)]
        if tail:
            lines += [None, *(tail[max(end - 10, 0) : end] for end in range(edge % 10 or 10, edge + 1, 10))]
        return (
            "["
            + "".join("\n  ...," if line is None else "\n  " + ", ".join(line) + ", " for line in lines)
            + "\n]"
        )

    sizes = listed(list(map(str, values.shape)), 99)
    return f"tensor(sizes={sizes}, {listed(list(map(word, values.flat)), edge)})\n"


def pypto(values, heading, edge=3, precision=4, threshold=1000, linewidth=80):
    edge = edge if values.size >= threshold else threshold

    def nested(part, depth):
        text, used = "", 0
        for i in _shown(len(part), edge):
            if part.ndim > 1:
                indent = "\n" * (1 if i is None else part.ndim - 1) + " " * (depth + 1)
                text += indent * (i != 0) + ("..." if i is None else nested(part[i], depth + 1))
            elif i is None:
                text, used = text + " ...", 0
            else:
                word = " " * (i != 0) + _c_format(f"%.{precision}g", part[i])
                text, used = text + word, used + len(word)
                if used >= linewidth:
                    text, used = text + "\n" + " " * depth, -1
        return f"[{text}]"

    return f"{heading}\n{nested(values, 0)}\n"


def runs(values, heading):
    def merged(labels, texts):
        for text, group in itertools.groupby(zip(labels, texts, strict=True), lambda pair: pair[1]):
            first, *rest = (label for label, _ in group)
            yield (f"[{first}...{rest[-1]}]" if rest else f"[{first}]"), text

    def row_text(row):
        return ",".join(
            f"{label}={word}"
            for label, word in merged(range(len(row)), [_c_format("%f", value) for value in row])
        )

    rows = list(np.ndindex(values.shape[:-1]))
    lines = merged([",".join(map(str, row)) for row in rows], [row_text(values[row]) for row in rows])
    return heading + " {\n" + "".join(f"  {label}={{{text}}}\n" for label, text in lines) + "}\n"


def shortfin(values, name, type_name):
    numbers = values[~np.isnan(values)]
    text = f"{name} stats:\n  type :{type_name}\n  dtype:{values.dtype}\n"
    text += f"  NaN count: {values.size - numbers.size} / {values.size}\n"
    text += f"  Shape: {values.shape}, dtype: {values.dtype}\n"
    if numbers.size == 0:
        return text + f"  All values are NaN in {name}\n"
    distinct, counts = np.unique(numbers, return_counts=True)
    with np.errstate(invalid="ignore"):
        measures = {
            "Min": numbers.min(),
            "Max": numbers.max(),
            "Mean": numbers.mean(),
            "Mode": distinct[counts.argmax()],
        }
    text += "".join(f"  {label} (excluding NaN): {value}\n" for label, value in measures.items())
    return text + f"  First 10 elements: {numbers[:10]}  Last  10 elements: {numbers[-10:]}\n"
